import pytest

from documents import saying, texts, translated, writing
from zoo import ZooError
from zoo.testing import FormatConformance

SRT = """\
1
00:00:01,000 --> 00:00:02,000 X1:10 X2:20
{\\an8}<i>When the rain stopped,</i>
<i>we went</i>

2
00:00:02,100 --> 00:00:04,000
down to the <font color="red">old</font> harbour.

3
00:00:05,000 --> 00:00:06,000
- Who is there?
- Only me. - Good

4
00:01:05,000 --> 00:01:06,000
♪ much later ♪
"""
VTT = """\
WEBVTT - a film
Kind: captions

NOTE not shown

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.000 align:start line:0
<v Ada>Salt &amp; <c.loud>pepper</c>

00:02.000 --> 00:03.000
<v Bo>one <00:02.500>two
"""


def cues(*lines):
    return "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n" for n, text in enumerate(lines, 1))


class TestSubRip(FormatConformance):
    name = "srt"
    samples = (SRT.replace(" - Good", "").encode(),)
    damaged = (b"1\n00:00:01 -> 00:00:02\na\n", b"some text")


class TestWebVtt(FormatConformance):
    name = "vtt"
    samples = (VTT.encode(),)
    damaged = (SRT.encode(), b"WEBVTT\n\n00:01.000 --> soon\na\n")


def test_a_sentence_is_whole_until_a_full_stop_a_speaker_or_a_pause():
    first = "When the rain stopped, we went down to the old harbour."
    assert texts("a.srt", SRT) == [first, "Who is there?", "Only me.", "Good", "much later"]
    assert texts("a.vtt", VTT) == ["Salt & pepper", "one two"]


def test_numbers_times_styles_and_dashes_stay():
    kept = {"\\AN8": "\\an8", "I>": "i>", 'FONT COLOR="RED"': 'font color="red"', "FONT": "font"}
    wanted = SRT.upper()
    for upper, lower in kept.items():
        wanted = wanted.replace(upper, lower)
    assert translated("a.srt", SRT) == wanted
    wanted = VTT.replace("Salt", "SALT").replace("pepper", "PEPPER").replace("one", "ONE").replace("two", "TWO")
    assert translated("a.vtt", VTT) == wanted


@pytest.mark.parametrize(
    ("source", "answer", "written"),
    [
        (
            ["If it rains,", "we stay in."],
            "Wenn es morgen regnet, bleiben wir.",
            ["Wenn es morgen regnet,", "bleiben wir."],
        ),
        (["I am", "a cat."], "私は猫です。", ["私は", "猫です。"]),
        (["Thank", "you\nvery much."], "Danke.", ["Danke.", "Danke."]),
        (["a <i>bb</i>", "c d."], "<m0>w x y z</m0>", ["<i>w x</i>", "<i>y z</i>"]),
        (["a b"], "x --> &lt;b>", ["x → ‹b>"]),
    ],
)
def test_a_translation_is_shared_among_its_cues_and_none_is_left_empty(source, answer, written):
    assert translated("a.srt", cues(*source), saying(answer)) == cues(*written)


def test_a_missing_empty_line_loses_no_cue():
    assert translated("a.srt", cues("a.", "b.").replace("\n\n", "\n")) == cues("A.", "B.").replace("\n\n", "\n")


def test_webvtt_escapes_what_would_be_a_tag_or_a_time():
    assert translated("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\na", writing("<b> -->")).endswith("&lt;b&gt; --&gt;")


@pytest.mark.parametrize("times", ["00:00:02,000 -> 00:00:02,900", "00:00:02,000 --> soon"])
def test_wrong_times_are_refused_with_their_line(times):
    with pytest.raises(ZooError, match=r"Line 6 of a\.srt .* times"):
        texts("a.srt", cues("a", "b").replace("00:00:02,000 --> 00:00:02,900", times))


@pytest.mark.parametrize(
    "lines",
    [
        ["I never meant to hurt you", "Where is the station", "Thank you very much", "Good night"],
        ["It is late.", "Where is the station", "Thank you.", "Good night."],
        ["What are you looking at", "Nothing."],
        ["i never meant to hurt you", "where is the station"],
        ["THANK YOU", "GOOD NIGHT"],
        ["역이 어디예요", "고맙습니다"],
    ],
)
def test_cues_with_no_sign_that_their_sentence_goes_on_are_translated_apart(lines):
    assert texts("a.srt", cues(*lines)) == lines


@pytest.mark.parametrize(
    "lines",
    [
        ["Well,", "I think so"],
        ["We walked", "down the hill"],
        ["We saw the", "Eiffel Tower"],
        ["We went to", "Paris."],
        ["Ask Mr.", "Lane."],
        ["WE WALKED", "DOWN THE HILL."],
        ["비가 그치자", "우리는 떠났다."],
    ],
)
def test_cues_are_joined_on_a_sign_that_their_sentence_goes_on(lines):
    assert texts("a.srt", cues(*lines)) == [" ".join(lines)]


def test_youtubes_rolling_captions_keep_their_lines_of_spaces_and_repeat_each_translation():
    bodies = " \nthe dog<00:01.500> runs", "the dog runs\n ", "the dog runs\nto<00:03.500> me"
    source = "WEBVTT\n" + "".join(f"\n00:0{n}.000 --> 00:0{n}.900\n{body}\n" for n, body in enumerate(bodies, 1))
    assert texts("a.vtt", source) == ["the dog runs"] * 3 + ["to me"]
    assert translated("a.vtt", source) == source.upper()


@pytest.mark.parametrize("body", ["\nGood night.", "Good\n\t\nnight."])
def test_a_blank_line_within_a_cue_does_not_end_it(body):
    assert translated("a.srt", cues(body, "Bye.")) == cues(body, "Bye.").upper()
