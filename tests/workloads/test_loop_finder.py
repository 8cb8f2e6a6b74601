import ast
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leakmatrix.agent.workloads.endless_loop import make_endless
from leakmatrix.agent.workloads.loop_finder import find_loop, is_probe, runs_something


@pytest.mark.parametrize(
    "source",
    [
        "for a in b: pass\nfor c in d:  # this\n    for e in f: pass",
        "with a:\n    try:\n        while b: pass  # this\n    finally:\n        for c in d: pass",
        "for a in b: pass\ndef main():\n    while c: pass  # this\nmain()",
        "def report():\n    for a in b: pass\nfor c in d: pass  # this\nreport()",
        "def report():\n    for a in b: pass\nif __name__ == '__main__':\n    while c: pass  # this\n    report()",
        "for a in b: pass\ndef go():\n    while c: pass  # this\nif __name__ == '__main__':\n    go()",
        "async def serve():\n    async for a in b: pass  # this\nfor c in d: pass\nasyncio.run(serve())",
        "def train():\n    for a in b: pass  # this\ndef main():\n    train()\nsys.exit(main())",
        "def go():\n    for a in b: pass  # this\ntyper.run(go)",
        "def unused():\n    for a in b: pass\ndef again(): again()\nagain()",
    ],
)
def test_the_loop_is_the_last_outermost_one_that_the_script_runs(source):
    marked = next((number for number, line in enumerate(source.split("\n"), 1) if "# this" in line), None)
    assert getattr(find_loop(ast.parse(source)), "lineno", None) == marked


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def step(state): pass\nfor _ in range(3): step(None)", True),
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


HEADS = [
    "for a in range(3):",
    "while b:",
    "if __name__ == '__main__':",
    "with c:",
    "def main():",
    "def f():",
    "class K:",
]
LEAVES = ["pass", "main()", "f()", "break", "continue", "return 1", "sys.exit()", "step = 1", "asyncio.run(main())"]
blocks = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(
        lambda head, body: f"{head}\n" + textwrap.indent("\n".join(body), "    "),
        st.sampled_from(HEADS),
        st.lists(inner, min_size=1, max_size=3),
    ),
)


@given(st.lists(blocks, max_size=5).map("\n".join))
def test_any_script_that_compiles_still_compiles_with_its_loop_made_endless(source):
    try:
        compile(source, "script.py", "exec")
    except SyntaxError:
        return
    tree = ast.parse(source)
    assert not is_probe(tree)
    assert runs_something(tree) in (True, False)
    if loop := find_loop(tree):
        make_endless(tree, loop)
        assert ast.unparse(tree).count("next_pass") == 1
    compile(tree, "script.py", "exec")
