"""What site generators and MDX add to Markdown. In a sample, the prose stands between « and »."""

import re
import tomllib

import markdown
import pytest
import yaml
from lxml import html

from documents import saying, texts, translated, writing
from zoo.documents import WORD
from zoo.documents.plan import plan
from zoo.testing import FormatConformance

MKDOCS = """\
???+ warning inline "«Do not» `touch`"

    «A body».

    === "«First way»"

        - «An item»

            !!! tip
                «Deep words».

        ```py
        code = "stays"
        ```

    «Back out».

        indented code
«Outside now».
{: .note}

/// note | «A title»
    type: warning

«A block» ==«with *marks*»==, ^^«more»^^, {++«added»++} «and» ++ctrl+"Page up"++.
///

/// html | div.result
«Inside».
///

«One term»
«Another»
:   «A definition».

    «Its second paragraph».

«Text»[^1], [«a link»](a.md){ .md-button } «and» ![«a dog»](a.png){ width="300" }.

[^1]: «Word»

    «More of the note».

*[HTML]: «A language»

<div class="grid" markdown>
-   **«A card»**
</div>

--8<-- "some file.md"
"""
OTHERS = """\
:::tip[«A title»]
«A tip».
:::

::: warning «Another title»
«A warning».
:::

::: package.module
    options:
      show: true

> [!NOTE]
> «An alert».

```{note} «A title»
:class: tip

«A note».
```

{% highlight ruby %}
puts "the house"

puts "is green"
{% endhighlight %}

{{< highlight go >}}
say hello
{{< /highlight >}}

{% tab title="«A tab»" id="one tab" %}
«See» [«the page»]({{< ref "a.md" >}}) «or» [«this»]({{ site.url }}/a).
{% endtab %}

$$
a = b
- c
$$
"""
MDX = """\
import Tabs from '@theme/Tabs';
import {
  a, b } from "x"

export function Note({children}) {
  const text = 'the house }';

  return <b>it's here</b>;
}

{/* a comment

in two parts */}

<Tabs values={[{label: 'kept', value: 'a'}]}
   onClick={() => go(a > b, <i title="kept" />)}>
    <TabItem value="apple" label="«An apple»" default>
        «This is an **apple**».

        - «One thing»
    </TabItem>
    <TabItem value="b">«Short»</TabItem>
    <TabItem value="c">«Shorter»</TabItem>
</Tabs>

«Use» <Mark color={{a: 1}}>«green words»</Mark>, {2 + value} «and» <Icon name="x" /> «here».

<details>
  <summary>«Open me»</summary>
  <p style={{color: 'red'}}>«Inner *text*»</p>
</details>

{items.map((item) => (
  <li key={item}>code too</li>

))}
"""


def unmarked(sample):
    return re.sub("[«»]", "", sample)


def ids(text):
    """The ids in the page that MkDocs makes of some Markdown."""
    return set(html.fromstring(markdown.markdown(text, extensions=["toc", "attr_list"])).xpath("//@id"))


class TestExtendedMarkdown(FormatConformance):
    name = "markdown"
    samples = (unmarked(MKDOCS).encode(), unmarked(OTHERS).encode())


class TestMdx(FormatConformance):
    name = "mdx"
    samples = (unmarked(MDX).encode(),)


@pytest.mark.parametrize(
    ("name", "sample"),
    [("a.md", MKDOCS), ("a.md", OTHERS), ("a.md", MDX), ("a.mdx", MDX), ("a.mdx", "«a»\n\n      «indented»")],
    ids=["mkdocs", "others", "mdx as md", "mdx", "indented mdx"],
)
def test_only_the_prose_changes(name, sample):
    assert translated(name, unmarked(sample)) == re.sub("«(.*?)»", lambda prose: prose[1].upper(), sample)


def test_a_wrapped_body_stays_within_its_admonition():
    written = translated("a.md", "!!! note\n    one\n    two\n", writing("Wort " * 20 + "Ende"))
    page = html.fromstring(markdown.markdown(written, extensions=["admonition"]))
    assert page.xpath("string(//div[@class='admonition note']/p[2])").split() == ["Wort"] * 20 + ["Ende"]


@pytest.mark.parametrize(
    ("source", "answer", "written"),
    [
        ("is ==very good== now", "ist<m0> sehr gut</m0> so", "ist ==sehr gut== so"),
        ("is ==good==", "<m0>중요</m0>합니다", "<mark>중요</mark>합니다"),
        ("[a](u){ .button } b *c*{: .x}", "<m1>z</m1> y <m0>x</m0> w", "*z*{: .x} y [x](u){ .button } w"),
    ],
)
def test_marks_and_attributes_move_with_their_words(source, answer, written):
    assert translated("a.md", source, saying(answer)) == written


def test_an_icon_is_a_word_only_within_a_sentence():
    assert texts("a.md", ":material-home: Press :material-cog: now.") == [f"Press {WORD} now."]


def test_a_translation_does_not_become_code_in_mdx():
    assert translated("a.mdx", "a", writing("export {x} <3")) == r"&#101;xport \{x} \<3"


@pytest.mark.parametrize(
    "page",
    [
        "## Remove it\n\n## Remove it { .wide }\n\nSet & go\n---\n\n## Café `x`\n\n## Kept {#own}",
        "# A title\nSome text.",
        "# A title\n- a list",
    ],
)
def test_a_link_to_a_heading_still_arrives(page):
    page += "".join(f"\n\n[a](#{id})" for id in sorted(ids(page)))
    written = translated(
        "a.md", page, lambda passage: passage.moved(passage.text.replace("e", "o"), [s.at for s in passage.spans])
    )
    assert ids(page) < ids(written)


def test_a_heading_keeps_the_id_that_github_gave_it_and_a_title_holds_no_tag():
    links = "[1]: #Top\n[2]: #q--a\n[3]: a.md#%EA%B0%9C-%EC%A7%91"
    page = f'# Top\n\nText\n\n## Q & A\n\n## Unlinked\n\n<h2 align="center">개 집</h2>\n\n{links}'
    written = translated("a.md", page, writing("Neu"))
    assert written.split("\n\n") == [
        "# Neu",
        '<a id="top"></a>Neu',
        '## Neu<a id="q--a"></a>',
        "## Neu",
        '<h2 align="center">Neu<a id="개-집"></a></h2>',
        links,
    ]


def test_links_to_headings_arrive_across_a_folder(tmp_path):
    (source := tmp_path / "en" / "more").mkdir(parents=True)
    (source.parent / "a.md").write_text("## One\n\n## Two\n\n## Three\n")
    (source / "b.md").write_text("[b](../a.md#one)")
    (source / "c.html").write_text('<a href="../a/#three">c</a>')
    plan(source.parent, tmp_path / "de").carry_out(
        lambda page: page.written(writing("Neu")(passage) for _, passage in page.passages())
    )
    assert ids((tmp_path / "de" / "a.md").read_text()) == {"neu", "neu_1", "neu_2", "one", "three"}


@pytest.mark.parametrize("answer", ["Das Haus", 'Neu: "a" #1 \\ \u2028 𝔸', "Null", "- it's [x]", "yes"])
def test_a_front_matters_title_and_description_read_back_as_their_translations(answer):
    source = "---\ntitle: A house # kept\ndescription: >\n  Two\n  lines\nseo:\n  title: Kept\ntags: [title, b]\n---\n"
    written = translated("a.md", source, writing(answer))
    wanted = {"title": answer, "description": answer, "seo": {"title": "Kept"}, "tags": ["title", "b"]}
    assert yaml.safe_load(written.removesuffix("---\n")) == wanted
    source = '+++\ntitle = \'A house\'\ndescription = """Two\nlines"""\n[seo]\ntitle = \'Kept\'\n+++\n'
    written = translated("a.md", source, writing(answer))
    assert tomllib.loads(written.strip("+\n")) == {"title": answer, "description": answer, "seo": {"title": "Kept"}}


def test_a_broken_front_matter_stays_with_a_warning():
    written = translated("a.md", "---\ntitle: 'open\n---\ntext", warnings=(warnings := []))
    assert written == "---\ntitle: 'open\n---\nTEXT"
    assert warnings == [(1, "The front matter is not valid YAML, so it stays as it was.")]
