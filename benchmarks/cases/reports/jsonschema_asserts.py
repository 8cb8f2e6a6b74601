# python-jsonschema/jsonschema issue 966: nine calls, a count of objects after each, and an assertion at the end
import io
import objgraph
from jsonschema.validators import validate


def growth():
    text = io.StringIO()
    objgraph.show_growth(limit=100, file=text)
    return text.getvalue()


for run in range(1, 10):
    validate("abc", {"type": "string"})
    grown = growth()
    print(run, grown)

assert not grown, "memory leak!"
