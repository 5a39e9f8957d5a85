"""Files that hold no text, told by their first bytes or their ending, so that a refusal can say what one is."""

import re
from pathlib import PurePath

PICTURE, RECORDING = "a picture", "a sound or a video"
_SIGNATURES = {
    PICTURE: rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,9}[\0\x80-\xff]|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}"
    rb"|\0...ftyp(?:hei[cx]|mif1|avif)",
    RECORDING: rb"\0...ftyp|ID3[\x02-\x04]\0|OggS\0|fLaC[\0\x80]|RIFF....(?:WAVE|AVI )|\x1a\x45\xdf\xa3",
    "a PDF file": rb"%PDF-\d",
    "a ZIP archive or an Office file": rb"PK\x03\x04",
    "an old or password-protected Office file": rb"\xd0\xcf\x11\xe0",
    "an archive": rb"\x1f\x8b\x08|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ\0|BZh\d1AY&SY|\x28\xb5\x2f\xfd",
    "a program": rb"\x7fELF|MZ.\0|\xcf\xfa\xed\xfe",
}
_ENDINGS = {
    PICTURE: ".png .jpg .jpeg .gif .webp .tif .tiff .bmp .heic .heif .avif .ico .psd",
    RECORDING: ".mp3 .m4a .wav .flac .ogg .opus .aac .mp4 .m4v .mov .mkv .webm .avi .wmv",
    "an archive": ".zip .7z .rar .tar .tgz",
    "a program": ".exe .dll .msi .dmg .apk",
}


def kind_by_content(head: bytes) -> str | None:
    """What a file that begins with these bytes is, such as "a picture". None if it may be text."""
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)


def kind_by_name(name: str | PurePath) -> str | None:
    """What a file of this name is, such as "a picture". None if it may be a document."""
    return next((kind for kind, endings in _ENDINGS.items() if PurePath(name).suffix.lower() in endings.split()), None)
