"""Runs one file of unittest tests and writes a CTRF report.

Usage: python3 -I run_tests.py TESTS.py REPORT.json
"""
import importlib
import json
import sys
import unittest
from pathlib import Path


class Result(unittest.TextTestResult):
    """Lists each test as failed until it succeeds."""

    statuses = {}

    def startTest(self, test):
        super().startTest(test)
        self.statuses[test.id()] = "failed"

    def addSuccess(self, test):
        super().addSuccess(test)
        self.statuses[test.id()] = "passed"

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        self.statuses[test.id()] = "skipped"


tests, report = map(Path, sys.argv[1:])
# These come last, so that no file of the project can stand in for the standard library.
sys.path += [str(tests.parent), str(Path(__file__).parent)]
suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(tests.stem))
result = unittest.TextTestRunner(resultclass=Result).run(suite)

messages = {test.id(): message for test, message in result.failures + result.errors}
entries = [{"name": name, "status": status, "message": messages.get(name, "")} for name, status in result.statuses.items()]
report.write_text(json.dumps({"results": {"tests": entries}}))
sys.exit(not result.wasSuccessful())
