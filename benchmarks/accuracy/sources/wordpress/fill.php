<?php
// Install WordPress, and give it the pages and the menu that every site has.
(new mysqli('127.0.0.1', 'wordpress', '', '', (int) getenv('DATABASE_PORT')))->query('CREATE DATABASE wordpress');
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
function wp_install_defaults() {}
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
add_filter('pre_http_request', fn() => new WP_Error('offline'));
// The theme heads the front page with the site's name.
wp_install('Home', 'admin', 'admin@example.com', true);
$wp_rewrite->set_permalink_structure('/%postname%/');
update_option('show_avatars', 0);

$ids = [];
foreach (json_decode(file_get_contents('../pages.json')) as $path => $page) {
    $picture = $page->picture ? "<img src='$page->picture' alt='' width='320' height='120'>" : '';
    $links = array_map(fn($link) => "<li><a href='$link/'>$link</a></li>", $page->links);
    $ids[$path] = wp_insert_post([
        'post_type' => 'page',
        'post_status' => 'publish',
        'post_title' => $page->title,
        'post_name' => basename($path) ?: 'home',
        'post_parent' => $page->is_article ? $ids[dirname($path)] : 0,
        'post_content' => "$picture<ul>" . implode($links) . "</ul><p>$page->text</p>",
    ]);
}
update_option('show_on_front', 'page');
update_option('page_on_front', $ids['/']);

$menu = wp_create_nav_menu('Menu');
foreach (json_decode(file_get_contents('../menu.json')) as $path) {
    wp_update_nav_menu_item($menu, 0, [
        'menu-item-type' => 'post_type',
        'menu-item-object' => 'page',
        'menu-item-object-id' => $ids[$path],
        'menu-item-status' => 'publish',
    ]);
}
set_theme_mod('nav_menu_locations', ['primary' => $menu]);
flush_rewrite_rules();
