# apache/airflow pull request 70694, on hynek/structlog 807: a log file is opened anew for each file in each cycle
import os
import structlog

names = ["dag_%d" % n for n in range(5)]
for cycle in range(300):
    for name in names:
        with open(os.devnull, "wb") as stream:
            structlog.BytesLogger(stream).info(name.encode())
