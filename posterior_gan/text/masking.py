"""Hide e-mail addresses and long numbers, and keep dates, times, prices and arithmetic."""

import re

MASKS = ("[email]", "[number]")

# Chinese, Japanese, Korean and Thai put no space between an address and the next word.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_INVISIBLE = r"\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff"
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_LOCAL = rf"(?:[^\W{_UNSPACED}]|[.．%+'’\-{_INVISIBLE}])"
_HOST = rf"(?:[^\W{_UNSPACED}]|[\-{_INVISIBLE}]){{1,63}}+"
_AT = r"(?:[@＠﹫]|%40|%2540|&#64;| ?[\[({<] ?(?:at|@) ?[\])}>] ?)"
_DOT = r"(?:[.．]| ?[\[({<] ?(?:dot|\.) ?[\])}>] ?)"
_USUAL_END = rf"(?:com|org|net|edu|gov|io|co\.\w\w|de|fr|nl|ru|ca|uk|ch|pl|eu|info)(?!{_LETTER})"
_PROVIDER = r"(?:g(?:oogle)?mail|hotmail|outlook|yahoo|icloud|aol|proton(?:mail)?|gmx)\b"
_MAY_HOLD_EMAIL = re.compile(r"[@＠﹫%#]|\bat\b", re.IGNORECASE)
_EMAIL = re.compile(
    rf"(?:(?<!{_LOCAL}){_LOCAL}+|(?<![{_UNSPACED}])[{_UNSPACED}]+)(?:"
    rf"{_AT}(?:{_HOST}{_DOT}){{1,8}}{_LETTER}{{2,63}}"
    rf"|{_AT}(?:\d{{1,3}}\.){{3}}\d{{1,3}}"
    rf"|@[{_UNSPACED}]{{1,30}}\.[a-z]{{2,6}}"
    # With a slip of the hand, only a usual ending shows that it is an address.
    rf"|\s?{_AT}\s?(?:{_HOST}(?:{_DOT}|[,。]| dot )){{1,8}}{_USUAL_END}"
    rf"|{_AT}{_HOST}(?: ?\. | \.){_USUAL_END}"
    rf"| at (?:{_HOST} dot ){{1,4}}{_USUAL_END}"
    rf"|(?:\s?{_AT}\s?| at (?=\w+\.\w)){_PROVIDER}(?:\.\w+)*)",
    re.IGNORECASE,
)

_DASH = r"\-\u2010-\u2015\u2212\u2043\ufe58\ufe63\uff0d\u30fc\uff70"
_JOINER = rf"./_·•・．／{_DASH}{_INVISIBLE}"
_LONG_NUMBER = re.compile(
    rf"(?<!\d)\d{{4}}(?:[,*|:] ?\d{{4}}){{3}}(?!\d)"
    rf"|[+＋(（]{{0,2}}\d(?:[\s()（）{_JOINER}]{{0,3}}\d){{5,}}"
)

_YEAR, _DAY, _MONTH = r"(?:19|20)\d\d", r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])"
_MONTH_NAME = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?\s"
_TO = rf" ?[{_DASH}] ?"
_DATE = (
    rf"{_YEAR}[./{_DASH}]{_MONTH}[./{_DASH}]{_DAY}"
    rf"|(?:{_DAY}(?:[/{_DASH}]|\. ?){_MONTH}|{_MONTH}[./{_DASH}]{_DAY})(?:[/{_DASH}]|\. ?){_YEAR}"
    rf"|(?:{_DAY}[./]{_MONTH}|{_MONTH}/{_DAY})[./]\d\d"
    rf"|{_MONTH}/{_YEAR}|{_MONTH_NAME}{_DAY}(?:{_TO}{_DAY})? {_YEAR}|{_YEAR}[/{_DASH}]{_YEAR}"
)
_CLOCK = r"(?:[01]?\d|2[0-4])[.:][0-5]\d(?::[0-5]\d)?"
_AMOUNT = r"(?:\d{1,3}(?:[.,\s]\d{3}){1,2}|\d{1,7})(?:[.,]\d\d?)?"
_CURRENCY = r"(?:[$€£¥₹₩₽]|\b(?:usd|eur|gbp|chf|inr|rs)\b\.?)"
_UNIT = (
    r"(?:[$€£¥₹₩₽%円元]|(?:usd|eur|gbp|chf|dollar|euro|pound|kr|zł|km|mile|kg|mg|ml|mb|gb|cm|mm"
    r"|(?:business |working )?day|week|month|year|hour|minute|second|people|word|unit)s?\b)"
)
_ROUND = r"[1-9]\d0|[1-9]\d?[05]0"
# 555.1234 may be a telephone number, and 51.507351 is where somebody lives.
_DECIMAL = r"(?:\d\.\d{1,9}|[1-9]\d\.\d{1,4}|[1-9]\d{2,5}\.\d{1,3})"
_OPERAND = rf"(?:{_DECIMAL}|\d{{1,6}})"
_MINUS = rf" [{_DASH}] "
_SUM = rf"{_OPERAND}(?:\)?(?: ?[+×x*÷/] ?|{_MINUS})\(?{_OPERAND}){{1,2}}"
_ANY_YEAR = r"(?:1\d|20)\d\d"
_RATIO_OF = r"(?:rule|ratio|fertili[sz]er|npk|formula|blend|mix|method|technique|split|budget)"
_HARMLESS = re.compile(
    rf"(?<!\d)(?<!\d[{_JOINER}])(?:"
    + "|".join(
        (
            rf"(?<!\d{_MINUS}){_SUM}\)? ?[=≈] ?[{_DASH}]?(?:{_DECIMAL}|\d{{1,9}})",
            rf"{_DECIMAL}{_MINUS}{_OPERAND}|{_OPERAND}{_MINUS}{_DECIMAL}",
            rf"(?:{_DATE})(?:{_TO}(?:{_DATE}))?",
            rf"{_CLOCK}(?:{_TO}{_CLOCK})?",
            rf"{_CURRENCY} ?{_AMOUNT}(?:{_TO}{_AMOUNT})?",
            rf"(?:{_AMOUNT}|\d{{1,4}}{_TO}\d{{1,4}})(?= ?{_UNIT})",
            r"\d{1,6}\.\d\d|[1-9]\d{0,2}(?:[.\s]000){1,2}",
            rf"(?:{_ROUND}){_TO}(?:{_ROUND})",
            rf"(?!(?P<year>\d{{4}}){_TO}(?P=year)){_ANY_YEAR}{_TO}{_ANY_YEAR}",
            rf"\d{{1,4}}{_TO}\d{{1,4}}(?= ?(?:ad|bce?|ce)\b)|{_ANY_YEAR}(?:, {_ANY_YEAR})+",
            rf"\d\d?(?:[{_DASH}/]\d\d?){{2}}(?= {_RATIO_OF})",
            rf"(?<!\d ){_DECIMAL}(?! \d)",
            r"\d{1,3}\. \d{1,3}(?! ?\.? ?\d)",  # One sentence ends and the next begins.
        )
    )
    + rf")(?![{_JOINER}]?\d)",
    re.IGNORECASE,
)
_CONTEXT = 20  # Characters around a number in which a currency, a unit or a month may stand.


def mask(text: str) -> str:
    """The text as it was written, but for what is hidden. Masking it again changes nothing."""
    if _MAY_HOLD_EMAIL.search(text):  # Most turns do not, and the whole pattern is slow.
        text = _EMAIL.sub(MASKS[0], text)
    return _LONG_NUMBER.sub(_unless_harmless, text)


def _unless_harmless(number: re.Match[str]) -> str:
    """A run of digits stays if it is all of those kinds, beside at most a short number."""
    start, end = number.span()
    others = {start + at for at, each in enumerate(number[0]) if each.isdecimal()}
    for harmless in _HARMLESS.finditer(number.string, max(start - _CONTEXT, 0), end + _CONTEXT):
        others.difference_update(range(*harmless.span()))
    dialled = number[0].lstrip("(（")[0] in "+＋"
    return number[0] if len(others) <= 2 and not dialled else MASKS[1]
