<?php
// Debian 12 has WordPress 6.1, from before speculative loading. These are rules of the kind that 6.8 sends, but set
// to prefetch on a hover ("moderate") as well as on a press, which is the harder case for a log.
add_action('wp_footer', function () {
    $where = ['and' => [['href_matches' => '/*'], ['not' => ['href_matches' => ['/wp-*', '/*\\?(.+)']]]]];
    $rules = ['prefetch' => [['source' => 'document', 'where' => $where, 'eagerness' => 'moderate']]];
    echo '<script type="speculationrules">', json_encode($rules), '</script>';
});
