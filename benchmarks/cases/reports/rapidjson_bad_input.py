# python-rapidjson/python-rapidjson issue 117: load() of a document that is cut short
import io
import rapidjson


def attempt(text):
    try:
        rapidjson.load(io.StringIO(text))
    except ValueError:
        pass


attempts = 0
while attempts < 100000:
    attempt('{"name": {"values": [1, 2, 3')
    attempts += 1
