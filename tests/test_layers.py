import ast
from pathlib import Path

import difpipe

# From the top down, as in docs/code.md.
LAYERS = [
    *(
        "__main__",
        "__init__",
        "cli",
        "api",
        "simulate",
        "workflow",
        "report",
        "consequences",
        "verdicts",
        "inputs",
        "config",
    ),
    *("mh", "mimic_analysis", "anchors", "models", "core"),
]


def imported_layers(source):
    for node in ast.walk(ast.parse(source.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                if name.startswith("difpipe."):
                    yield name.split(".")[1]


def test_imports_point_one_way():
    package = Path(difpipe.__file__).parent
    upward = [
        f"{source.relative_to(package)} imports {layer}"
        for source in package.rglob("*.py")
        for layer in imported_layers(source)
        if LAYERS.index(layer) < LAYERS.index(source.relative_to(package).parts[0].removesuffix(".py"))
    ]
    assert upward == []
