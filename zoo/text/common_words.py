"""The commonest words and greetings of some widespread languages.

A model of letter sequences needs a sentence or so, and takes a second to load. These words tell the language of a
greeting, and show at once that a text is in the language that it is said to be in.
"""

from collections.abc import Sequence

_LISTS = {
    "en": "the of and to a an in is are was be it that this for with on at by from as or not no you your i we they he "
    "she my have has will can do what where how hello hi hey yes thanks thank please sorry goodbye bye good morning "
    "welcome come die war son tag van per pro pour favor",  # The last would else pass for words of the others.
    "de": "der die das den dem des ein eine einen einem und oder ist sind war nicht kein ich du er sie es wir mein mit "
    "von zu auf für im in auch wie was wo wird hallo danke bitte ja nein gut guten gute morgen tag abend nacht tschüss "
    "willkommen entschuldigung",
    "fr": "le la les l un une des du de d et ou est sont ne pas je tu il elle nous vous que qui pour dans sur avec en "
    "au ce à bonjour bonsoir salut merci oui non revoir bienvenue ça va très bien",
    "es": "el la los las un una de del y o es son está no que qué en con por para se su yo mi al como cómo hola "
    "gracias sí adiós buenos buenas días favor bienvenido muy bien",
    "pt": "o a os as um uma de do da dos e ou é são não que em no na com por para se eu você como olá oi obrigado "
    "obrigada sim tchau bom boa dia favor muito bem",
    "it": "il lo la gli le un una di del della e è sono non che in con per si io mi come ciao grazie sì prego "
    "buongiorno buonasera arrivederci scusa molto bene",
    "nl": "de het een van en of is zijn niet dat die ik je wij met op voor in te naar ook wat hoe hoi dank bedankt nee "
    "alstublieft goedemorgen doei welkom",
    "pl": "i w z na do nie jest są to się że jak co od dla ale cześć dziękuję proszę tak dzień dobry",
    "cs": "a v s z na do ne není je jsou to se že jak co od pro ale ahoj děkuji prosím ano dobrý",
    "ru": "и в с на не что это я ты вы мы он она как по для от но привет здравствуйте спасибо пожалуйста да нет пока "
    "доброе добрый хорошо",
    "uk": "і та в з на не що це я ти ви ми він вона як для від але привіт вітаю дякую ласка так ні добрий добре",
}
COMMON = {language: frozenset(words.split()) for language, words in _LISTS.items()}


def shares(words: Sequence[str]) -> dict[str, float]:
    """For each of these languages, the share of some words, in lower case, that are among its commonest."""
    return {code: sum(map(common.__contains__, words)) / (len(words) or 1) for code, common in COMMON.items()}
