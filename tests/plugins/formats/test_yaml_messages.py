import json
import shutil
import subprocess

import pytest
import yaml

from documents import counting, texts, translated, units, updated, writing
from fakes import scripted
from zoo import ZooError
from zoo.documents import STOP
from zoo.testing import FormatConformance

RAILS = """# 개 😀 comes before every offset
en:
  shared: &shared
    save: Save it  # A button
    'yes': 'It''s so'
  form:
    <<: *shared
    name: &name "Your\\tname"
    again: *name
    tips: [Be brief, "Be kind"]
  help: |  # Long
    First line.

    Second line.

  about: >-
    Folded
    words
  dogs:
    one: One dog
    other: "%{count} dogs"
  date:
    month_names:
    -
    - In January
    order:
    - :year
    - :month
    - day
    formats:
      long: "%B %d of the year %Y"
  number:
    currency:
      format: {format: "%u%n", precision: 2, unit: dollars}
"""
HUGO = """to:
  description: Between two dates
  other: until
readingTime:
  hash: sha1-abc
  one: One minute
  other: "{{ .Count }} minutes"
"""
OLD_HUGO = "- id: home\n  translation: Home page\n- id: more\n  translation: Read more\n"
BOMB = "a0: &a0 [Some words]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


class TestYaml(FormatConformance):
    name = "yaml"
    samples = (RAILS.replace("*name", "~").encode(), HUGO.encode(), OLD_HUGO.encode())
    damaged = (
        b"a: b: c",
        b"a: *b",
        b"a: b\n---\nc: d",
        b"a: {{ .Count }}",
        b"a: \x01",
        b"en:\n  a: b\nde:\n  a: c",
        b"[" * 100_000,
        b"- a\n" * 1_100_000,
    )


def test_only_prose_and_the_root_key_change():
    wanted = RAILS.replace("\nen:", "\nde:")
    for text in ("Save it", "It''s so", "Be brief", "Be kind", "First line", "Second line", "One dog", "In January"):
        wanted = wanted.replace(text, text.upper())
    wanted = wanted.replace("Your\\tname", "YOUR\\tNAME").replace("Folded\n    words", "FOLDED WORDS")
    written = translated("en.yml", RAILS)
    assert written == wanted.replace("{count} dogs", "{count} DOGS")


def test_hugos_reserved_keys_stay_and_no_key_is_taken_for_a_language():
    assert texts("en.yaml", HUGO) == ["until", "One minute", "\ufffc minutes"]
    assert translated("en.yaml", "to:\n  other: until\n") == "to:\n  other: UNTIL\n"
    assert [*units("en.yaml", OLD_HUGO)] == ["home.translation", "more.translation"]


@pytest.mark.parametrize("answer", ["no", "Yes", "null", "12", "1e3", ":a", "a: b", "a #b", "- a", "*a", "a, b]", "'a"])
def test_a_translation_is_quoted_where_it_would_be_misread(answer):
    written = translated("a.yml", "a: Go\nb: [Go]\nc: 'Go'\nd: >-\n  Go\n", writing(answer))
    assert yaml.safe_load(written) == {"a": answer, "b": [answer], "c": answer, "d": answer}


def test_norwegians_root_key_is_quoted_and_follows_the_files_name():
    assert updated("no.yml", "en:\n  a: Go\n", None, "no", write={"a": "Gå"}).endswith(":\n  a: Gå\n")
    assert updated("no.yml", "en:\n  a: Go\n", "# Ours\n", "no", write={"a": "Gå"}) == '# Ours\n"no":\n  a: Gå\n'


def test_a_pattern_for_dates_stays_under_any_key_but_a_sentence_does_not():
    assert texts("a.yml", "a: '%b %d at %H:%M'\nb: You have %d of %d\nc: It ends at %H:%M") == [
        "You have %d of %d",
        "It ends at %H:%M",
    ]


def test_aliases_are_never_expanded():
    assert texts("a.yml", BOMB) == ["Some words"]


def test_an_update_keeps_the_targets_comments_and_indentation():
    target = (
        "de:\n    # Ours\n    help: |\n        Hilfe\n\n    shared:\n        save: Sichern # Short\n        old: x\n"
    )
    write = {"shared.yes": "Ja", "dogs.other": {"one": "Hund", "other": "%{count} Hunde"}, "form.tips[0]": "Kurz"}
    assert updated("de.yml", RAILS, target, write=write, remove=["shared.old"]) == (
        "de:\n    # Ours\n    help: |\n        Hilfe\n"
        '    dogs:\n        one: Hund\n        other: "%{count} Hunde"\n\n'
        '    shared:\n        save: Sichern # Short\n        "yes": Ja\n    form:\n        tips:\n            - Kurz\n'
    )


def test_an_item_of_hugos_old_format_is_inserted_with_its_id():
    target = "- id: more\n  translation: Mehr\n"
    assert updated("de.yaml", OLD_HUGO, target, write={"home.translation": "Start"}) == (
        f"- id: home\n  translation: Start\n{target}"
    )


def test_an_update_that_would_break_the_file_is_refused():
    with pytest.raises(ZooError, match=r"de\.yml stays as it is.*\*name has no anchor"):
        updated("de.yml", RAILS, "de:\n  help: Hilfe\n", write={"form.again": "*name"})


def test_rails_reads_back_every_plural_form(tmp_path):
    if not shutil.which("ruby") or subprocess.run(["ruby", "-ri18n", "-e", ""], capture_output=True).returncode:
        pytest.skip("Needs Ruby's i18n, from Debian's ruby-i18n.")
    (tmp_path / "ru.yml").write_text(translated("en.yml", RAILS, counting, "ru"))
    script = """
        I18n::Backend::Simple.include I18n::Backend::Pluralization
        I18n.load_path << "ru.yml"
        I18n.backend.store_translations :ru, i18n: {plural: {rule: ->(n) { {21 => :one, 3 => :few}.fetch(n, :many) }}}
        I18n.locale = :ru
        puts JSON.dump [21, 3, 5].map { I18n.t :dogs, count: _1 } + [I18n.t("form.yes"), I18n.t("date.order")]
    """
    printed = subprocess.check_output(["ruby", "-ri18n", "-rjson", "-e", script], cwd=tmp_path)
    assert json.loads(printed) == ["21 dog =1", "3 dogs =22", "5 dogs =17", "It's so", ["year", "month", "day"]]


def test_the_name_of_a_rails_models_field_is_no_setting():
    assert texts("en.yml", "en:\n  activerecord:\n    attributes:\n      code: postcode\n  code: abc\n") == ["postcode"]


@pytest.mark.parametrize(
    "flow",
    [
        ("{{ if .A }}", "{{- else -}}", "{{ end }}"),
        ("{% if a %}", "{% else %}", "{% endif %}"),
        ("{{#if a}}", "{{else}}", "{{/if}}"),
    ],
)
def test_a_templates_control_flow_keeps_its_order(flow, tmp_path):
    message = "a: 'made by {} the cat {} the dog {} at home'\n"
    (tmp_path / "en.yml").write_text(message.format(*flow))
    scripted(lambda text: " ".join(text.split()[::-1]))[0].translate_file(tmp_path / "en.yml", tmp_path / "de.yml")
    assert (tmp_path / "de.yml").read_text() == "a: 'by made {} cat the {} dog the {} home at'\n".format(*flow)


def test_a_variable_named_as_a_keyword_is_a_word_of_its_sentence():
    assert len(texts("en.yml", "a: From {{start}} to {{end}}, {{ range }} or {{ endDate }}\n")[0].split(STOP)) == 1
