"""The syntax of templates and of JSX within a page, as patterns. None can take more than linear time."""

_STRING = r"""\"(?:[^"\\\n]|\\.){0,999}+"|'(?:[^'\\\n]|\\.){0,999}+'|`(?:[^`\\]|\\(?s:.))*+`"""
_COMMENT = r"/\*(?s:(?!/\*).)*?\*/|(?<=\s)//.*"
_CODE_TAGS = "highlight|code|codeblock|sourcecode|comment|mermaid|katex|math|plantuml|javascript|stylesheet|schema"


def _nested(opening: str, closing: str, depth: int = 12) -> str:
    """A pattern for JavaScript from a bracket to its partner. Brackets in strings and comments do not count."""
    inner = f"|{_nested(opening, closing, depth - 1)}" if depth else ""
    return rf"""[{opening}](?:[^{opening}{closing}"'`/]++|{_STRING}|{_COMMENT}|["'`/]{inner})*+[{closing}]"""


EXPRESSION = rf"\{{#[^{{}}]*#\}}|{_nested('{', '}')}"
"""Balanced braces: a template's tag or variable, an expression of MDX, or a list of attributes."""
STATEMENT = "(?:" + "|".join((_STRING, _COMMENT, _nested(r"{(\[", r"})\]"), r".|\n(?![ \t]*\n)")) + ")*+"
"""JavaScript up to the first empty line that is outside all brackets."""
JSX_TAG = rf"""</?(?:[A-Za-z][\w.:-]*+(?:\s++(?:[\w:@#.-]++(?:\s*=\s*(?:"[^"]*+"|'[^']*+'|{EXPRESSION}|[\w-]++))?
    |{EXPRESSION}))*+\s*/?)?>""".replace("\n    ", "")
"""A tag whose attributes may be expressions, or the `<>` or `</>` of a fragment."""
CODE_BLOCK = (
    rf"\{{(?:%-?|\{{[<%])\s*(?P<code_tag>{_CODE_TAGS})\b(?s:(?!\{{(?:%-?|\{{[<%])\s*(?P=code_tag)\b).)*?"
    r"\{(?:%-?\s*end|\{[<%]\s*/\s*)(?P=code_tag)\s*(?:[>%]\}|-?%)\}"
)
"""What Liquid, Jinja or Hugo shows as code or not at all, as in `{% highlight c %}…{% endhighlight %}`."""
