"""Real Maven, against its default repository and against a mirror of the test's own."""

import hashlib
import socket

import pytest
from leakmatrix.environment.solving import maven
from leakmatrix.errors import BuildFailed, Unavailable, UsageError

CLOJURE = "org.clojure:clojure:1.9.0"


@pytest.fixture(scope="module")
def jars():
    return maven.resolve([f" {CLOJURE} "])


@pytest.fixture
def mirror(jars, tmp_path, monkeypatch):
    """Names a mirror in the user's settings. `jars` has put Maven's own plugin in the cache."""

    def use(url):
        (tmp_path / ".m2").mkdir()
        entry = f"<mirror><id>central</id><mirrorOf>*</mirrorOf><url>{url}</url></mirror>"
        (tmp_path / ".m2" / "settings.xml").write_text(f"<settings><mirrors>{entry}</mirrors></settings>")
        monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={tmp_path}")

    return use


def test_a_jar_comes_with_what_it_needs(jars, tmp_path):
    assert [jar.coordinates for jar in jars] == [
        CLOJURE,
        "org.clojure:core.specs.alpha:0.1.24",
        "org.clojure:spec.alpha:0.1.143",
    ]
    maven.fetch(jars, tmp_path / "jars")
    assert len(list((tmp_path / "jars").iterdir())) == 3
    content = (tmp_path / "jars" / "org.clojure.clojure-1.9.0.jar").read_bytes()
    assert hashlib.sha256(content).hexdigest() == jars[0].sha256


def test_a_jar_that_differs_from_its_lock_is_not_installed(jars, tmp_path):
    with pytest.raises(BuildFailed, match="checksum"):
        maven.fetch([jars[0], maven.Jar(jars[1].coordinates, "0" * 64)], tmp_path / "jars")
    assert not (tmp_path / "jars").exists()


def test_a_jar_that_the_repository_lacks_is_unavailable(mirror, tmp_path):
    mirror(tmp_path.as_uri())
    with pytest.raises(Unavailable, match=r"does not serve test\.leakmatrix:absent:1\.0$"):
        maven.resolve(["test.leakmatrix:absent:1.0"])


def test_a_repository_that_does_not_answer_is_no_refusal(mirror):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        mirror(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(BuildFailed) as failed:
            maven.resolve(["test.leakmatrix:unreachable:1.0"])
    assert "refused" in failed.value.log


@pytest.mark.parametrize("text", ["clojure", "a:b", "a:b:[1,2)", "a:b:${user.home}", "a:../b:1", "a:b:1</version>"])
def test_what_is_not_one_jar_is_a_wrong_call(text):
    with pytest.raises(UsageError, match="does not name a jar"):
        maven.resolve([text])
