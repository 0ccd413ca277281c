"""docs/warnings.md lists each warning code of the source once, and no other."""

import ast
import re

from tests.docs.test_curl_examples import ROOT


def texts_in(node):
    return {each.value for each in ast.walk(node) if isinstance(each, ast.Constant)}


def codes_of(code, module):
    """The text of a `code=` argument, or each text that the module assigns to the variable that it names."""
    if not isinstance(code, ast.Name):
        return texts_in(code)
    assignments = [node for node in ast.walk(module) if isinstance(node, ast.Assign)]
    values = [node.value for node in assignments if ast.unparse(node.targets[0]) == code.id]
    return {text for value in values for text in texts_in(value)}


def codes_in_source():
    codes = set()
    for path in ROOT.glob("service/**/*.py"):
        source = path.read_text(encoding="utf-8")
        if "Finding(" not in source:
            continue
        module = ast.parse(source)
        for node in ast.walk(module):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "Finding":
                (code,) = [keyword.value for keyword in node.keywords if keyword.arg == "code"]
                if isinstance(code, ast.Attribute) and code.attr == "code":
                    continue  # It passes on the code of another finding.
                found = codes_of(code, module)
                assert found, f"{path}:{node.lineno} has a code that this test cannot read"
                codes |= found
    return codes


def test_every_warning_code_is_listed_once_with_advice():
    page = (ROOT / "docs" / "warnings.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)` \| [^|]+ \| [^|]+ \|$", page, re.MULTILINE)
    assert sorted(listed) == sorted(codes_in_source())
