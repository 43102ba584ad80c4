"""The manual's vector store follows a site."""

import re
import zlib

from tests.support import CHECKOUT
from tests.support.content import page


def tea(anchor, *sections):
    parts = (f'<h2 id="{anchor}{n}">Part {n}</h2><p>{text}</p>' for n, text in enumerate(sections))
    return page(body=f"<main>{''.join(parts)}</main>")


def test_the_vector_store_of_the_guide_ends_with_our_chunks(serve, project, monkeypatch):
    example, embedded = {}, []
    guide = (CHECKOUT / "docs" / "feed.md").read_text()
    exec(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1], example)

    def embed(texts):
        embedded.extend(texts)
        buckets = [{zlib.crc32(word.encode()) % 256 for word in text.split()} for text in texts]
        return [[float(n in some) for n in range(256)] for some in buckets]

    def follow():
        project.crawl()
        embedded.clear()
        example["update"](project.runs()[0]["policy"], folder, embed)
        chunks = project.listing("chunks", "shop.yaml")
        client = example["QdrantClient"](path=folder)
        stored = {point.payload["hash"] for point in client.scroll("chunks", limit=100)[0]}
        client.close()
        assert stored == {chunk["hash"] for chunk in chunks}
        return chunks

    routes = {"/a": tea("a", "grassy sencha", "malty assam", "red rooibos"), "/b": tea("b", "tin")}
    routes |= {"/c": tea("c", "kettle"), "/long": tea("l", "Many words here. " * 10)}
    site, folder = serve(routes), str(project.folder / "vectors")
    seeds = [site.origin + path for path in routes]
    monkeypatch.setenv("CRAWLPOLICY_DB", project.store_address)
    project.policy(*seeds, sync={"dir": "out"})
    assert len(follow()) == 6
    assert example["ask"]("malty assam", folder, embed)[0][0] == f"{site.origin}/a#a1"

    site.routes |= {"/a": tea("a", "grassy sencha", "strong assam"), "/b": tea("moved", "tin")}
    del site.routes["/c"]
    project.policy(*seeds, sync={"dir": "out", "chunks": {"size": 100}, "hold": False})
    cited = [chunk["url"].removeprefix(site.origin) for chunk in follow()]

    assert cited == ["/a#a0", "/a#a1", "/b#moved0", "/long#l0", "/long#l0"]
    assert [text for text in embedded if "sencha" in text] == []
