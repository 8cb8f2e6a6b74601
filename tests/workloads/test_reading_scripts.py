import ast
import pickle
import textwrap
from contextlib import nullcontext, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leakmatrix.agent.workloads import rewriting
from leakmatrix.agent.workloads.loop_facts import loops_in, source_of
from leakmatrix.agent.workloads.notebook_source import as_python
from leakmatrix.agent.workloads.observer import Observer
from leakmatrix.agent.workloads.probe_or_script import is_probe
from leakmatrix.agent.workloads.set_up_only import uncalled_work


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def step(state): pass\nfor _ in range(3): step(None)", True),
        ("def step(state): pass\nif __name__ == '__main__':\n    while True: step(None)", True),
        ("def setup(context): pass\ndef step(model): pass\nfor _ in range(3): step(setup(None))", True),
        ("def step(batch): pass\nfor epoch in range(3): history.append(step(epoch))", False),
        ("def step(state): pass\ndef main():\n    for _ in range(3): state = step(state)", False),
        ("def step(): pass\nfor _ in range(3): step()", False),
        ("from other import step", True),
        ("step = functools.partial(run, 3)", True),
        ("try:\n    import a\nexcept ImportError:\n    def step(state): pass", True),
        ("for step in range(9): pass", False),
        ("step = 0\nwhile step < 9: step += 1", False),
        ("def step(model, batch): pass\nfor batch in data: step(model, batch)", False),
    ],
)
def test_a_step_function_makes_a_probe(source, expected):
    assert is_probe(ast.parse(source)) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("model = Net()\nmodel.eval()\ndef step(): model(x)", "step"),
        ("for name in files: load(name)\ndef step(model, batch): pass", "step"),
        ("logging.basicConfig()\ndef main(): work()", "main"),
        ("django.setup()\ndef test_view(): pass", "test_view"),
        ("model.eval()\ndef predict(x): model(x)", "predict"),
        ("def predict(x): model(x)\nlog.info('ready')", "predict"),
        ("for weights in model.parameters(): freeze(weights)\ndef predict(x): model(x)", "predict"),
        ("def load(): pass\ndef predict(x): model(x)\nmodel = load()", "predict"),
        ("app.add_middleware(Cors)\n@app.get('/')\ndef index(): pass", "index"),
        ("@app.get('/')\ndef index(): pass\nhandler = Mangum(app)", "index"),
        ("torch.set_num_threads(1)\nclass Handler:\n    def handle(self): pass", "Handler"),
        ("class Model:\n    def predict(self, x): pass\nmodel = Model()", "Model.predict"),
        ("def setup(ctx): pass\ndef stpe(state): pass\nprint('ready')", "stpe"),
        ("def helper(): pass\ndef stpe(state): helper()\nX = numpy.zeros(3)", "stpe"),
        ("def helper(): pass\ndef predict(x): helper()\nprint('ready')", "predict"),
        ("def setup(ctx): pass\ndef stpe(state): pass\nif __name__ == '__main__': print('a probe')", "stpe"),
        ("model = load()\ndef predict(x): pass\nif __name__ == '__main__': pass", "predict"),
        ("def walk(tree): walk(tree.left)\nROOT = Tree()", "walk"),
        ("def work(): pass\nif __name__ == '__main__': result = work()", ""),
        ("def show(): pass\ndef train(): pass\nresult = train()", ""),
        ("class Net:\n    def forward(self, x): pass\nout = Net()(x)", ""),
        ("def train(): pass\ncProfile.run('train()')", ""),
        ("def train(): pass\nfire.Fire()", ""),
        ("def show(): pass\nfor n in range(9): work()\nend = time.time()", ""),
        ("def step(): pass\nthreading.Thread(target=step).start()", ""),
        ("def step(): pass\nwhile True: serve()", ""),
        ("def test_view(): pass\npytest.main([__file__])", ""),
        ("def test_model(): pass\nfor epoch in range(9): model.fit()", ""),
        ("def train(): pass\ndef test_model(): pass\ntrain()", ""),
        ("def main(): pass\nif __name__ == '__main__': fire.Fire()", ""),
        ("def test_a(): pass\nglobals()[sys.argv[1]]()", ""),
        ("@app.command()\ndef main(): pass\napp()", ""),
    ],
)
def test_work_that_nothing_calls_is_noticed(source, expected):
    assert uncalled_work(ast.parse(source)) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("while i < 50: i += 1", "count"),
        ("while self.left > 0: self.left = self.left - 1", "count"),
        ("while i < 50:\n    if work(): i += 1", "condition"),
        ("while i < limit:\n    i += 1\n    limit = more()", "condition"),
        ("while i < len(rows): i += 1", "condition"),
        ("while total < 50: total += size", "condition"),
        ("while True:\n    for a in b: break", "endless"),
        ("while True:\n    for a in b: return", "condition"),
        ("for i in range(len(rows)): pass", "indexes"),
    ],
)
def test_only_a_loop_that_counts_is_taken_for_one(source, expected):
    assert source_of(ast.parse(source).body[0]) == expected


def test_a_function_that_is_compiled_from_its_bytecode_is_left_alone():
    source = "@numba.njit(cache=True)\ndef f():\n    for a in b: pass\ndef g():\n    for a in b: pass\nh = njit(g)"
    assert not list(loops_in(ast.parse(source)))


def test_a_watched_function_runs_in_a_process_that_it_is_pickled_to():
    observer = Observer(int, list, bool)
    tree = observer.rewrite("a.py", lambda: ast.parse("total = 0\nfor a in [1, 2]: total += a"), True)
    names = {rewriting.DRIVER: pickle.loads(pickle.dumps(observer))}
    exec(compile(tree, "a.py", "exec"), names)
    assert names["total"] == 3


HEADS = ["for a in range(3):", "while log.append('test') or len(log) < 20:", "if len(log) % 2:", "with nullcontext():"]
LEAVES = ["log.append(a)", "break", "continue", "return a", "raise KeyError", "yield a"]
blocks = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(
        lambda head, body, has_else: (
            f"{head}\n" + textwrap.indent("\n".join(body), "    ") + "\nelse: log.append('else')" * has_else
        ),
        st.sampled_from(HEADS),
        st.lists(inner, min_size=1, max_size=3),
        st.booleans(),
    ),
)


class Unsampled(Observer):
    def aside(self, *_):
        pass


def outcome(tree, driver):
    names = {"log": [], "nullcontext": nullcontext, rewriting.DRIVER: driver}
    exec(compile(tree, "script.py", "exec"), names)
    with suppress(KeyError):
        names["log"] += list(names["main"]() or ())
    return names["log"]


@given(st.lists(blocks, min_size=1, max_size=3).map("\n".join))
def test_a_watched_script_does_what_it_did(body):
    source = "def main(a=0):\n" + textwrap.indent(body + "\nyield", "    ")
    try:
        expected = outcome(source, None)
    except SyntaxError:
        return
    observer = Unsampled(int, list, bool)
    assert outcome(observer.rewrite("script.py", lambda: ast.parse(source), True), observer) == expected
    assert not any(loop.depth for loop in observer.loops)


@pytest.mark.parametrize("cell", ["a = (b\n  % c)", "if (a\n!= b): pass", "text = '''\n!ls\n%time\n'''"])
def test_python_that_looks_like_a_magic_is_left_alone(cell):
    assert as_python(cell) == cell.split("\n")


@pytest.mark.parametrize(
    "cell", ["try:\n    !ls\nexcept OSError: pass", "!ls \\\n  -l\na = 1", "if a:\n    b = %time c"]
)
def test_a_cell_with_magics_becomes_as_many_lines_of_python(cell):
    assert ast.parse("\n".join(as_python(cell))) and len(as_python(cell)) == cell.count("\n") + 1
