"""Words that say nothing of what a page is about. Those of one or two Latin letters are dropped unlisted."""

_BY_LANGUAGE = {
    "web": "index default main home page pages www com org net category categories tag tags author archive archives "
    "uncategorized post posts article articles item items view show detail details amp html htm php",
    "dates": "january february march april may june july august september october november december "
    "jan feb apr jun jul aug sep sept oct nov dec",
    "English": "the and for with without from into onto out off over under about after before between than that this "
    "these those there their they them you your our its his her are was were been being has have had does did not "
    "can will would should could how what when where which who why all any some more most much many very just only "
    "also but one two three get gets getting got use uses used using make makes making new best top good better "
    "quick easy simple first part way ways thing things need know really via versus note notes tip tips",
    "German": "der die das den dem des ein eine einen einem einer und oder mit ohne für fuer von vom zum zur bei aus "
    "auf über ueber nach ist sind wie was wer warum nicht sie ihr ihre wir ich man sich auch",
    "French": "les des une aux pour par sur dans avec sans est sont que qui quoi comment pourquoi pas plus son ses "
    "votre vos notre nos cette ces",
    "Spanish, Portuguese": "los las del una uno con sin por para como cómo qué sus más mas entre sobre dos uma não "
    "nao seu sua",
    "Italian": "gli dei della delle degli nel nella per che non come cosa alla sul",
    "Dutch, Nordic": "het een van voor met naar hoe wat zijn och att för med som til det ett",
    "Polish": "jak dla czy nie się sie jest oraz",
    "Turkish, Indonesian": "bir ile için icin nasıl nasil nedir dan yang untuk dengan dari cara",
    "Russian": "как для что это или на по из от не за при без kak dlya chto",
    "Arabic, Persian": "في من على إلى عن مع ما در به از با برای را که این های ها",
    "Hindi": "का की के में से को और है पर कैसे क्या लिए",
}
STOP_WORDS = sorted({word for words in _BY_LANGUAGE.values() for word in words.split()})
