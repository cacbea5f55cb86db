"""Searching by meaning, with a real model."""

import os
import shutil
from pathlib import Path

import pytest

import ringcrawl
from ringcrawl.node.plugins.search import meaning
from tests.support.command import run
from tests.support.web import Web, page

MODEL = "Xenova/all-MiniLM-L6-v2"
PAGES = {  # each with a question that shares no telling word with it
    "Veterinarians treat sick puppies and kittens.": "my dog is ill",
    "Knead the dough, let it rise, and put it in a hot oven.": "how to bake bread",
    "Jupiter and Saturn orbit far from the Sun.": "largest planets",
    "A mortgage is repaid to the bank with interest.": "borrowing money for a house",
}


@pytest.fixture(scope="module")
def model_folder():
    try:
        meaning.load(MODEL)
    except ringcrawl.RingcrawlError as error:
        (pytest.fail if os.environ.get("REQUIRE_MODEL") else pytest.skip)(str(error))
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(MODEL, "tokenizer.json", local_files_only=True)).parent


def test_meaning_finds_what_words_do_not(model_folder, tmp_path):
    data = tmp_path / "data"

    def firsts(crawl):
        return [[hit.url for hit in crawl.search(question, limit=1, exact=True).hits] for question in PAGES.values()]

    with Web(hosts=len(PAGES)) as web:
        for site, text in zip(web.sites, PAGES, strict=True):
            site["/"] = page(title="Note", text=text)
        seeds = [site.url("/") for site in web.sites]
        with ringcrawl.LocalRing(data, 3, seeds=seeds, delay=0) as ring:
            ring.wait(30)
            assert firsts(ring) == [[]] * len(PAGES)
            run("set", "--semantic", "--data", data)
            while not ring.search("my dog is ill", exact=True).hits:  # until every node has the setting
                pass
            assert firsts(ring) == [[seed] for seed in seeds]
            assert seeds[0] not in [hit.url for hit in ring.search("my dog is ill -kittens").hits]
            assert not ring.search('"my dog is ill"').hits
            folder = shutil.copytree(model_folder, tmp_path / "model")
            run("set", "--semantic-model", folder, "--data", data)
    with ringcrawl.open(data) as crawl:
        assert firsts(crawl) == [[seed] for seed in seeds]
    with pytest.raises(ringcrawl.RingcrawlError, match=r"cannot get tokenizer\.json"):
        meaning.load(str(tmp_path))
