"""XLIFF 1.2 and 2."""

import re

XML_DECLARATION = re.compile(r"""\A<\?xml[^<>]*\sencoding\s*=\s*["']([\w-]+)""")
