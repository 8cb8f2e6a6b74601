# /// script
# [tool.leakmatrix]
# operation = "datetime with a zone encoded"
# upstream = ["https://github.com/ijl/orjson/blob/master/CHANGELOG.md"]
# devices = ["cpu"]
# applies-to = ["orjson"]
# ///
"""Encodes a datetime whose time zone is a new object."""

import datetime
from typing import Any

import orjson


def step(state: Any) -> None:
    orjson.dumps(datetime.datetime(2020, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=2))))
