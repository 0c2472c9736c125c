"""Whether a URL may act when it is fetched, judged from its words.

A false alarm costs one prefetch, and a miss signs people out or deletes their data, so the lists err towards alarm.
"""

import unicodedata
from functools import cache
from urllib.parse import unquote

import polars as pl

from trodden.sessions.distinct import map_some

# These count anywhere in a URL, even inside a word. Where one has a space, that may be any separator or none.
_STEMS = {
    "signing in or out": """
        log out, log off, log me out, log in, log on, logged out, sign out, sign off, sign in, signed out, sign up,
        sign on, end session, kill session, session end, disconnect, deauth, unauth, oauth, openid, authori,
        authentic, impersonat, abmeld, ausloggen, anmeld, einloggen, deconne, connexion, cerrar sesion,
        iniciar sesion, desconect, desconex, deslog, terminar sessao, encerrar sessao, disconnett, uitlog, afmeld,
        aanmeld, inlog, logga ut, utlog, logg ut, log ud, log af, kirjaudu, wylog, zalog, odhlas, prihlas, odjav,
        kijelentkez, deconect, cikis, oturumu kapat, vyhod, vykhod, vyjti, dang xuat, logi valja, atsijung, выход,
        выити, вихід, виити, изход, αποσυνδεση, خروج, התנתק, ログアウト, サインアウト, 退出, 注销, 登出, 로그아웃,
        ออกจากระบบ""",
    "buying": """
        add to, add item, add product, add cart, cart add, view cart, my cart, 2cart, check out, basket, to cart,
        shopping cart, shopping bag, wish list, purchas, payment, pay pal, buy now, coupon, voucher, redeem, refund,
        reorder, place order, order received, thank you, warenkorb, bestell, merkzettel, bezahl, panier, paiement,
        acheter, carrito, comprar, finalizar, carrinho, carrello, acquist, winkelwagen, winkelmand, afreken,
        varukorg, handlekurv, indkobskurv, ostoskori, koszyk, kosik, kosar, sepet, korzin, keranjang, gio hang,
        корзин, кошик, カート, 购物车, 購物車, 结算, 장바구니""",
    "changing or deleting": """
        delet, remove, destroy, subscri, opt out, opt in, activat, disable, enable, cancel, revoke, confirm, verify,
        password, passwd, approve, dismiss, toggle, unfollow, unlike, unlink, upvote, downvote, unpublish,
        uninstall, mark read, mark as, mark all, clear cache, shutdown, reboot, restart, rollback, loschen,
        loeschen, entfern, hinzufug, hinzufueg, abbestell, kundig, kuendig, stornier, bestatig, bestaetig, supprim,
        effacer, ajouter, annul, desinscri, desabonn, elimin, borrar, agregar, anadir, darse de baja, excluir,
        apagar, adicionar, descadastr, rimuovi, aggiungi, disiscri, verwijder, toevoeg, uitschrijv, opzeg, radera,
        ta bort, avregistrer, smazat, udalit, удал, отпис, видал, حذف, 削除, 退会, 解除, 删除, 刪除, 取消, 삭제,
        탈퇴""",
    "administration": "admin, backend, back office, cpanel, control panel, moderat, phpinfo, verwaltung, админ, 管理",
    "codes and counters": """
        token, nonce, csrf, xsrf, sesskey, magic link, one time, callback, webhook, redirect, download, resend,
        set lang, change lang, switch lang, select lang, set locale, change locale, set culture, set currency,
        change currency, set cookie, telecharg, descarg, herunterlad""",
}
# These are common in prose, so they count only as a whole word of a short path segment, parameter or value.
_WORDS = """
    exit quit leave bye goodbye slo sso saml auth salir sair esci sortir quitter keluar iesire register join
    cart carts trolley cesta kasse kassa caisse commande commander pedido pagar buy pay order bid donate renew upgrade
    downgrade trial claim reserve rsvp enrol enroll apply thanks success complete completed
    add create edit update save submit send set unset change switch reset clear empty flush purge wipe erase
    del rm drop trash kill ban unban block unblock lock unlock mute unmute hide flag close reopen restore revert undo
    move copy clone rename merge publish accept reject decline deny invite consent unsub like dislike vote follow
    unstar fav favorite favourite bookmark pin unpin unwatch share usun dodaj sil ekle slet slett poista hapus
    stop run exec execute trigger sync refresh rebuild generate import export install deploy cron manage
    otp 2fa mfa sms goto click redir affiliate
"""
# And these only as the whole of one.
_SEGMENTS = """
    action act do cmd command op task new start book bag rate star go out track aff ref manager
    lang language locale currency
"""
_SHORT_SEGMENT = 3


def _folded(text: str) -> str:
    """Without escapes, even double ones, or accents."""
    letters = unicodedata.normalize("NFKD", unquote(unquote(text))).translate(str.maketrans("ıøđł", "iodl"))
    return "".join(each for each in letters if not unicodedata.combining(each))


@cache
def _spellings() -> list[str]:
    """Run together, a stem's words count anywhere ("dologout"); apart, only from a word's start (not "blog out")."""
    stems = [_folded(stem.strip()) for listed in _STEMS.values() for stem in listed.split(",")]
    return [stem.replace(" ", "") for stem in stems] + [f" {stem}" for stem in stems if " " in stem]


def may_act(urls: pl.Series) -> pl.Series:
    """Whether each path, with its query, names an action."""
    segments = (
        map_some(urls, r"%|[^\x00-\x7f]", _folded)
        .str.replace_all("([a-z])([A-Z])", "$1 $2")
        .str.to_lowercase()
        .str.replace_all(r"\.(?:s?html?|php[0-9]?|as[phm]x?|jspx?|cfm|cgi|pl|py|do|action)($|[/?;&])", "$1")
        .str.replace_all(r"[?&=:;.|]", "/")
        .str.replace_all(r"[[:punct:][:space:]&&[^/]]+", " ")
    )

    def holds(text: pl.Series, separator: str, wanted: list[str]) -> pl.Series:
        return (separator + text + separator).str.replace_all(f"[{separator}/]+", separator).str.contains_any(wanted)

    without_prose = segments.str.replace_all(f"[^/ ]+(?: [^/ ]+){{{_SHORT_SEGMENT},}}", "")
    return (
        holds(segments, " ", _spellings())
        | holds(without_prose, " ", [f" {word} " for word in _WORDS.split()])
        | holds(segments.str.replace_all(" ", ""), "/", [f"/{word}/" for word in _SEGMENTS.split()])
    )
