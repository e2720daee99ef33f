"""Every code that a finding can have is named in some test."""

import ast
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def constants(statements):
    """Yield each name that is assigned, alone or as a member of a tuple, with its expression."""
    for node in (x for x in statements if isinstance(x, ast.Assign)):
        (target, *_), value = node.targets, node.value
        are_tuples = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
        pairs = zip(target.elts, value.elts, strict=False) if are_tuples else [(target, value)]
        yield from ((key.id, x) for key, x in pairs if isinstance(key, ast.Name))


def values_of(node, function, modules):
    """Return a regular expression for each text that an expression can be."""
    if isinstance(node, ast.Constant):
        return {node.value}
    if isinstance(node, ast.JoinedStr):
        return {"".join(x.value if isinstance(x, ast.Constant) else r"\w+" for x in node.values)}
    given = [node.body, node.orelse] if isinstance(node, ast.IfExp) else []
    for scope in ast.walk(function), *(module.body for module in modules):
        given = given or [x for name, x in constants(scope) if name == name_of(node)]
    if not given and name_of(node) == "code":  # A loop over tuples, each of which starts with one.
        rows = (x for x in ast.walk(function) if isinstance(x, ast.Tuple))
        given = [x for row in rows for x in row.elts[:1] if is_text(x)]
    assert given, f"In {function.name}, write {ast.unparse(node)} so that a search can find it."
    return {value for each in given for value in values_of(each, function, modules)}


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def calls_in(node, function=None):
    """Yield each call inside a function, with the innermost one."""
    for child in ast.iter_child_nodes(node):
        if function and isinstance(child, ast.Call):
            yield child, function
        yield from calls_in(child, child if isinstance(child, ast.FunctionDef) else function)


def reaches(call, path, home, module):
    """Tell whether a call can mean the function of its name in the file `home`."""
    if home in (None, path) or isinstance(call.func, ast.Attribute):
        return True
    imports = (x for x in module.body if isinstance(x, ast.ImportFrom))
    imported = {(x.module, alias.name) for x in imports for alias in x.names}
    return (home.removesuffix(".py").replace("/", "."), call.func.id) in imported


def codes_in(modules):
    """Return each code with its files. It follows functions that pass a `code` on to `Finding`."""
    calls = defaultdict(list)
    for path, module in modules.items():
        for call, function in calls_in(module):
            calls[name_of(call.func)].append((call, path, function))
    found, makers = {}, [("Finding", 0, None)]
    for maker, place, home in makers:  # The list grows as it is read.
        for call, path, function in calls[maker]:
            if not reaches(call, path, home, modules[path]):
                continue
            given = [x.value for x in call.keywords if x.arg == "code"] or call.args[place:]
            parameters = [x.arg for x in function.args.args if x.arg != "self"]
            if given and name_of(given[0]) == "code" and "code" in parameters:
                if (new := (function.name, parameters.index("code"), path)) not in makers:
                    makers.append(new)
            elif given:
                for code in values_of(given[0], function, [modules[path], *modules.values()]):
                    found.setdefault(code, set()).add(path)
    return found


def parsed(folder):
    paths = sorted((ROOT / folder).rglob("*.py"))
    return {x.relative_to(ROOT).as_posix(): ast.parse(x.read_text("utf-8")) for x in paths}


def test_codes_are_found_however_they_reach_a_finding():
    source = """
A = "a"
def warn(self, text, code):
    return Finding(code, "warning", text)
def _twice(code):
    return [job.warn("", code)] * 2
def check(x):
    code, text = "b", ""
    return Finding(A), Finding(code=code), _twice("c" if x else f"d-{x}")
"""
    assert codes_in({"a.py": ast.parse(source)}).keys() == {"a", "b", "c", r"d-\w+"}


def test_every_code_is_named_in_a_test():
    tests = [x for path, x in parsed("tests").items() if not path.endswith(Path(__file__).name)]
    named = {x.value for test in tests for x in ast.walk(test) if is_text(x)}
    codes = codes_in(parsed("fitter"))
    assert len(codes) > 150
    unnamed = {
        code: paths
        for code, paths in codes.items()
        if code not in named and not any(re.fullmatch(code, word) for word in named)
    }
    assert unnamed == {}
