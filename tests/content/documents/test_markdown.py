"""Markup whose meaning a plain conversion would lose."""

import pytest

from crawlpolicy.content.documents.markdown import to_markdown

URL = "https://e.test/a"
BUILD = "```\ncd build\n\n  make all\n```"
TABS = "**Linux, macOS**\n\none\n\n**Windows**\n\ntwo"
FRACTION = "<mfrac><mi>a</mi><mi>b</mi></mfrac>"


def page(html, drop=(), redact=str):
    body = f"<!doctype html><body>{html}".encode()
    kind = "text/html; charset=utf-8"
    return to_markdown(URL, body, kind, select=["main", "body"], drop=drop, redact=redact)


def hidden(text, key=0x5A):
    return bytes([key, *(byte ^ key for byte in text.encode())]).hex()


CASES = {
    "streamed": (
        '<main><!--$?--><template id="B:0"></template>Loading…<!--/$--><p>end</p></main>'
        '<div hidden id="S:0"><p>text</p></div>',
        "text\n\nend",
    ),
    "streamed in parts": (
        '<main><!--$?--><template id="B:0"></template><!--$-->a<!--/$-->b<!--/$--></main>'
        '<div hidden id="S:4"><p>one</p><template id="P:5"></template></div>'
        '<div hidden id="S:5"><p>two</p></div><script>$RS("S:5","P:5");$RC("B:0","S:4")</script>',
        "one\n\ntwo",
    ),
    "raised": ("10<sup>6</sup> $5<sup>99</sup>", "10<sup>6</sup> $5<sup>99</sup>"),
    "lowered": (
        'H<sub>2</sub>O, 1<sup>st</sup>, m<span style="vertical-align: super">2</span>',
        "H<sub>2</sub>O, 1st, m<sup>2</sup>",
    ),
    "raised in code": ("<code>2<sup>n-1</sup></code>", "`2^(n-1)`"),
    "KaTeX": (
        f"<span class=katex><span class=katex-mathml><math><semantics>{FRACTION}<annotation "
        r'encoding="application/x-tex">\frac{a}{b}</annotation></semantics></math></span>'
        "<span class=katex-html>ba</span></span>",
        r"$\frac{a}{b}$",
    ),
    "MathJax 2": (
        'a<span class=MathJax>x1</span><script type="math/tex; mode=display">x_1<y</script>b',
        "a\n\n$$x_1< y$$\n\nb",
    ),
    "MathJax 3": (
        f"<mjx-container><svg></svg><math>{FRACTION}</math></mjx-container>",
        r"$\frac{a}{b}$",
    ),
    "MathML": ("<math><msqrt><msup><mi>x</mi><mn>2</mn></msup></msqrt></math>", r"$\sqrt{x^{2}}$"),
    "Sphinx formula": (r'<span class="math">\(a_1 * b\)</span>', "$a_1 * b$"),
    "MkDocs formula": (r"<div class=arithmatex>\[a_1\]</div>", "$$a_1$$"),
    "formula to be typeset": (
        r"<script src=/mathjax.js></script><p>$5 or $6, $x_1$ <code>\(a\)</code>",
        r"$5 or $6, $x_1$ `\(a\)`",
    ),
    "formula in a cell": (
        '<table><tr><th>a<tr><td><math alttext="|x|"></math></table>',
        "| a |\n| --- |\n| $\\vert x\\vert$ |",
    ),
    "a div a line": ("<pre><div>cd build</div><div></div><div>  make all</div></pre>", BUILD),
    "a span a line": (
        "<pre><span class=line>cd build</span>\n<span class=line></span>\n"
        "<span class=line>  make all</span></pre>",
        BUILD,
    ),
    "lines that end in br": (
        "<pre><div>cd build<br></div><div><br></div><div>  make all<br></div></pre>",
        BUILD,
    ),
    "a list of lines": ("<pre><ol class=linenums><li>cd build<li><li>  make all</ol></pre>", BUILD),
    "line numbers": ("<pre><span class=linenos>1</span>x = <b>5</b></pre>", "```\nx = 5\n```"),
    "code that is a number": (
        "<pre class=line-numbers><code class=line-numbers>42</code></pre>",
        "```\n42\n```",
    ),
    "table of line numbers": (
        "<div class=language-py><table><tr><th colspan=2>a.py<tr><td class=linenos><pre>1\n2</pre>"
        "<td><div><pre>x = 5\ny = 6</pre></div></table></div>",
        "a.py\n\n```py\nx = 5\ny = 6\n```",
    ),
    "a row a line": (
        "<table><tr><td class=blob-num><td>cd build<tr><td class=blob-num><td>\n"
        "<tr><td class=blob-num><td>  make all</table>",
        BUILD,
    ),
    "numbered data": (
        "<table><tr><th>n<th>v<tr><td>1<td>a</table>",
        "| n | v |\n| --- | --- |\n| 1 | a |",
    ),
    "MkDocs tabs": (
        "<div class=tabbed-set><div class=tabbed-labels><label>Linux, macOS</label>"
        "<label>Windows</label></div><div class=tabbed-content><div class=tabbed-block>one</div>"
        "<div class=tabbed-block>two</div></div></div>",
        TABS,
    ),
    "ARIA tabs": (
        "<div role=tablist><button role=tab aria-controls=b>Windows</button>"
        "<button role=tab aria-controls=a>Linux, macOS</button></div>"
        "<div id=a role=tabpanel>one</div><div id=b role=tabpanel hidden>two</div>",
        TABS,
    ),
    "Docusaurus tabs": (
        "<ul role=tablist class=tabs><li role=tab>Linux, macOS<li role=tab>Windows</ul>"
        "<div><div role=tabpanel>one</div><div role=tabpanel hidden>two</div></div>",
        TABS,
    ),
    "Bootstrap tabs": (
        "<ul class=nav-tabs><li><a href=#a>Linux, macOS</a><li><a href=#b>Windows</a></ul>"
        "<div class=tab-content><div id=a>one</div><div id=b>two</div></div>",
        TABS,
    ),
    "hidden version": (
        f'<pre>npm i <a data-cfemail="{hidden("widget@2.1.0")}">[email protected]</a></pre>',
        "```\nnpm i widget@2.1.0\n```",
    ),
    "hidden address": (
        f'<a href="/cdn-cgi/l/email-protection#{hidden("a@e.test")}">write</a> '
        "<span data-cfemail=zz>x</span>",
        "[write](mailto:a@e.test) x",
    ),
    "lazy image": ("<img src=/dot.gif data-lazy-src=/i.png alt=i>", "![i](https://e.test/i.png)"),
    "image without scripts": (
        '<img src="data:," alt=i><noscript><img src=/i.png></noscript>',
        "![i](https://e.test/i.png)",
    ),
    "heading in a summary": (
        "<details><summary><h3>f() -> T<a href=#f>§</a><button>Copy</button></h3></summary>x",
        "### f() -> T\n\nx",
    ),
    "rustdoc's source link": (
        '<span><span>1.0.0</span> · <a class=src href="../src/cell.rs.html#4">Source</a></span>'
        '<h4>fn new()</h4><p>See <a href="/src/cell.rs.html">this</a> · <a class=src>that</a>',
        "1.0.0\n\n#### fn new()\n\nSee [this](https://e.test/src/cell.rs.html) · that",
    ),
    "Sphinx's source link": (
        "<p>f(x)<a href=_modules/m.html#f><span class=viewcode-link>[source]</span></a>",
        "f(x)",
    ),
    "card": ("<a href=/b><h2>B</h2><p>x</p></a>", "## [B](https://e.test/b)\n\nx"),
    "list of sections": ("<ul><li><h3>a</h3>x<li><h3>b</h3>y</ul>", "### a\n\nx\n\n### b\n\ny"),
    "list in an item of its own": ("<ul><li>a<li><ul><li>b</ul></ul>", "- a\n  - b"),
    "marks within a line": ("<p>a - b = -1 &c</p><p>- d</p>", "a - b = -1 &c\n\n\\- d"),
    "nested headings": ("<h2>a<div><h3>b</h3></div></h2>", "## a b"),
    "noncharacters": ("a\ufde1b \U0001fffe7\U0001fffe", "ab 7"),
}


@pytest.mark.parametrize(("html", "markdown"), CASES.values(), ids=CASES)
def test_the_meaning_is_kept(html, markdown):
    assert page(html).text == markdown


@pytest.mark.parametrize(
    ("html", "anchor"),
    [
        ("<h2 id=a>T<a class=headerlink href=#a>¶</a></h2>", "a"),
        ("<section id=a><span id=id1></span><h2>T<a href=#a>¶</a></h2></section>", "a"),
        ("<div id=A><div><div><h2>T</h2></div></div></div>", "A"),
        ("<h2><a name=a></a>T</h2>", "a"),
        ('<p>x</p><a id="f(int)"><!-- --></a>\n<ul><li><h2>T</h2></ul>', "f(int)"),
        ("<section id=a><a href=/src>Source</a><h2>T</h2></section>", "a"),
        ("<div id=a><p>x</p><h2>T</h2></div>", None),
    ],
)
def test_a_heading_keeps_its_real_anchor(html, anchor):
    assert list(page(html).anchors) == [(2, "T", anchor)]


def test_only_the_headings_of_the_markdown_have_anchors():
    html = "<h1 id=a></h1><table><tr><td><h2 id=b>B</h2><tr><td>x</table><h3 id=c>C</h3>"
    assert list(page(html).anchors) == [(3, "C", "c")]


def test_drop_sees_the_markup_of_the_site():
    assert page(f"a<math>{FRACTION}</math>", drop=["math"]).text == "a"


def test_a_secret_reaches_no_formula_and_no_anchor():
    html = '<h1 id="k_1">k_1</h1><math alttext="k_1"></math>'
    result = page(html, redact=lambda text: text.replace("k_1", "GONE"))
    assert (result.text, list(result.anchors)) == ("# GONE\n\n$GONE$", [(1, "GONE", "GONE")])
