import json
import random

import orjson

from service.web.large_json import from_json

TEXTS = ["", ",", "],[", '"', "\\", '\\"', "}", ":", "é", "a" * 30]


def random_value(rng, depth):
    size = rng.randrange(5)
    match rng.randrange(4) if depth else rng.randrange(2):
        case 0:
            return rng.choice([None, True, 7, rng.random()])
        case 1:
            return rng.choice(TEXTS)
        case 2:
            return [random_value(rng, depth - 1) for _ in range(size)]
    return {rng.choice(TEXTS): random_value(rng, depth - 1) for _ in range(size)}


def outcome(parse, *arguments):
    try:
        return repr(parse(*arguments))
    except orjson.JSONDecodeError as error:
        return str(error)


def test_pieces_give_the_value_or_the_error_of_the_whole():
    rng = random.Random(0)
    for _ in range(3000):
        values = [random_value(rng, 4) for _ in range(3)]
        text = json.dumps(values, indent=rng.choice([None, 1]), ensure_ascii=False).encode()
        place = rng.randrange(len(text))
        stray = bytes([rng.choice(b',:"[]{}\\ 1')])
        for own in text, text[:place] + text[place + 1 :], text[:place] + stray + text[place:]:
            assert outcome(from_json, own, rng.randrange(1, 60)) == outcome(orjson.loads, own), own


def test_no_call_parses_more_than_a_piece(monkeypatch):
    value = {"id": "],[", "inputs": [{"data": [[0.5, "a,b"]] * 1000, "name": "x"}]}
    sizes, loads = [], orjson.loads
    monkeypatch.setattr(orjson, "loads", lambda text: sizes.append(len(text)) or loads(text))
    assert from_json(json.dumps(value).encode(), 100) == value
    assert max(sizes) <= 102
