"""Python expressions over the replies that a case has kept. Run as a program, it serves `value` and `check`."""

import ast
import json
import os
import sys


class Object(dict):
    def __getattr__(self, key):
        return _wrap(self[key])


class Rows(list):
    def __getattr__(self, key):
        return Rows(getattr(row, key) for row in self)

    def where(self, **wanted):
        return Rows(row for row in self if all(row.get(key) == value for key, value in wanted.items()))


def _wrap(value):
    if isinstance(value, list):
        return Rows(map(_wrap, value))
    return Object(value) if isinstance(value, dict) else value


def _load(folder, name):
    with open(os.path.join(folder, f"{name}.out"), encoding="utf-8") as file:
        text = file.read().strip()
    if not text.startswith("{"):
        return text
    with open(os.path.join(folder, f"{name}.exit"), encoding="utf-8") as file:
        return Object(json.loads(text), exit=int(file.read()))


def _evaluate(node, folder):
    kept = sorted(file.removesuffix(".exit") for file in os.listdir(folder) if file.endswith(".exit"))
    used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    scope = {name: _load(folder, name) for name in used.intersection(kept)}
    scope["every"] = lambda prefix: Rows(_load(folder, name) for name in kept if name.startswith(prefix))
    return eval(compile(ast.Expression(node), "<page>", "eval"), scope)


def failures(source, folder):
    """A message for each expression in `source` that is not True."""
    expressions = [statement.value for statement in ast.parse(source).body]
    if not expressions:
        yield "nothing is asserted"
    for node in expressions:
        try:
            if _evaluate(node, folder) is not True:
                sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else [node]
                found = " and ".join(repr(_evaluate(side, folder)) for side in sides)
                yield f"not true: {ast.unparse(node)}\n  found {found}"
        except Exception as error:
            yield f"cannot tell: {ast.unparse(node)}\n  {error!r}"


if __name__ == "__main__":
    action, folder, source = sys.argv[1:]
    if action == "value":
        print(_evaluate(ast.parse(source, mode="eval").body, folder))
    else:
        sys.exit("\n".join(failures(source, folder)) or 0)
