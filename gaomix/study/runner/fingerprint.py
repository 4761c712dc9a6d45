"""Digests of the code that a notebook uses, computed without running it.

Starting from the notebook's cells, each global name is followed through the imports to the
function, class or constant that defines it. Only those definitions count, and of them neither
comments, docstrings, annotations, formatting nor the text of error messages. A reached module's
``*.npz`` files count too.
"""

import ast
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gaomix.digest import compute_file_digest

_ROOT = Path(__file__).parents[3]
#: The modules that display or store results, and cannot change their values.
_PRESENTATION_MODULES = (
    "gaomix.progress",
    *(f"gaomix.study.{x}" for x in "cell_timer display environment plots record runner".split()),
)


class Fingerprint(NamedTuple):
    """``analysis`` covers the code behind a notebook's numbers, and ``presentation`` the rest."""

    analysis: str
    presentation: str


class _Normalizer(ast.NodeTransformer):
    """Removes what cannot change a result."""

    def visit_Expr(self, node: ast.Expr) -> Any:
        match node.value:
            case ast.Constant():
                return None
            case ast.Call(func=ast.Name(id="require"), args=[condition, _]):
                node.value.args = [condition]
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> Any:
        return ast.Raise(node.exc.func if isinstance(node.exc, ast.Call) else node.exc)

    def visit_arg(self, node: ast.arg) -> Any:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns, node.type_params = None, []
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.annotation = ast.Constant(None)
        return self.generic_visit(node)


class _Namespace:
    """The top-level statements of a module or a notebook, by the names that they bind."""

    def __init__(self, name: str, statements: list[ast.stmt]) -> None:
        self.name = name
        self.definitions: dict[str, list[ast.stmt]] = {}
        self.side_effects: list[ast.stmt] = []
        #: For each imported name, the module and the attributes that lead to its value.
        self.imports: dict[str, list[str]] = {}
        for statement in statements:
            self._add_imports(statement)
            self._add_registration(statement)
            match statement:
                case ast.Import() | ast.ImportFrom() | ast.TypeAlias():
                    pass
                case ast.If(test=ast.Name("TYPE_CHECKING") | ast.Compare(ast.Name("__name__"))):
                    pass
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
                    self.definitions.setdefault(name, []).append(statement)
                case ast.Assign([ast.Name() | ast.Tuple() as target]):
                    for node in ast.walk(target):
                        if isinstance(node, ast.Name):
                            self.definitions.setdefault(node.id, []).append(statement)
                case _:
                    self.side_effects.append(statement)

    def _add_registration(self, statement: ast.stmt) -> None:
        """Count a function under ``@overload(f)`` or ``@f.register`` as a part of ``f``."""
        for decorator in getattr(statement, "decorator_list", []):
            match decorator:
                case (
                    ast.Call(args=[ast.Name(name), *_], func=ast.Name())
                    | ast.Call(func=ast.Attribute(ast.Name(name)))
                    | ast.Attribute(ast.Name(name))
                ) if name in self.definitions:
                    self.definitions[name].append(statement)

    def _add_imports(self, statement: ast.stmt) -> None:
        for node in ast.walk(statement):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.imports[alias.asname or module] = [module]
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    self.imports[alias.asname or alias.name] = [node.module or "", alias.name]


def _parse(source: str | bytes) -> list[ast.stmt]:
    return _Normalizer().visit(ast.parse(source)).body


def _find_source(module: str) -> Path | None:
    stem = _ROOT / module.replace(".", "/")
    return next((x for x in (stem.with_suffix(".py"), stem / "__init__.py") if x.is_file()), None)


@cache
def _load_namespace(module: str) -> _Namespace | None:
    path = _find_source(module)
    return _Namespace(module, _parse(path.read_bytes())) if path else None


@cache
def _list_weight_digests(module: str) -> list[str]:
    path = _find_source(module)
    return [compute_file_digest(x) for x in sorted(path.parent.glob("*.npz"))] if path else []


def _list_references(node: ast.AST) -> Iterator[list[str]]:
    """Yield each name that ``node`` reads, with the attributes that follow it."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield [node.id, *attributes]
    for child in ast.iter_child_nodes(node):
        yield from _list_references(child)


class _Closure:
    """The statements that some code reaches. ``sources`` holds ``(module, text)`` for each."""

    def __init__(self) -> None:
        self.sources: set[tuple[str, str]] = set()
        self._visited: set[ast.stmt] = set()

    def add_statements(self, namespace: _Namespace, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            if statement not in self._visited:
                self._visited.add(statement)
                self.sources.add((namespace.name, ast.unparse(statement)))
                for reference in _list_references(statement):
                    self._add_reference(namespace, reference)

    def add_import(self, module: str, *attributes: str) -> None:
        if not (namespace := _load_namespace(module)):
            return
        if not attributes:  # the module is passed as a value, so any of it may be used
            for name in namespace.definitions:
                self._add_reference(namespace, [name])
        elif attributes[0] not in namespace.definitions and _find_source(
            submodule := f"{module}.{attributes[0]}"
        ):
            self.add_import(submodule, *attributes[1:])
        else:
            self._add_reference(namespace, list(attributes))

    def _add_reference(self, namespace: _Namespace, reference: list[str]) -> None:
        name, *attributes = reference
        if name in namespace.definitions:
            self.add_statements(namespace, [*namespace.definitions[name], *namespace.side_effects])
            self.sources |= {(namespace.name, x) for x in _list_weight_digests(namespace.name)}
        elif target := namespace.imports.get(name):
            if not _find_source(target[0]):  # a library: which of its names is meant matters
                self.sources.add((namespace.name, f"{name} = {'.'.join(target)}"))
            elif name != target[-1]:
                self.sources.add((namespace.name, f"{name} = {target[-1]}"))
            self.add_import(*target, *attributes)


def _hash_sources(sources: Iterable[tuple[str, str]], *cells: str) -> str:
    """Return a digest that does not depend on which module holds a definition."""
    texts = [*cells, *sorted({text for _, text in sources})]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


def _select_analysis(closure: _Closure) -> set[tuple[str, str]]:
    return {x for x in closure.sources if not x[0].startswith(_PRESENTATION_MODULES)}


def compute_function_digest(module: str, name: str) -> str:
    """Return a digest of the code that a function of the project uses."""
    closure = _Closure()
    closure.add_import(module, name)
    return _hash_sources(_select_analysis(closure))


def compute_fingerprint(cells: list[str]) -> Fingerprint:
    """Return the digests of a notebook's code cells. A cell with controls records no result."""
    parsed = [_parse(cell) for cell in cells]
    namespace = _Namespace("", [statement for cell in parsed for statement in cell])
    namespace.definitions.clear()  # the cells count as a whole, in their order
    bodies = [
        [x for x in cell if not isinstance(x, ast.Import | ast.ImportFrom)] for cell in parsed
    ]
    texts = ["\n".join(map(ast.unparse, body)) for body in bodies]
    is_analysis = ["display_controls(" not in text or "record." in text for text in texts]
    closure = _Closure()
    for body in itertools.compress(bodies, is_analysis):
        closure.add_statements(namespace, body)
    analysis = _select_analysis(closure)
    for body in bodies:
        closure.add_statements(namespace, body)
    return Fingerprint(
        _hash_sources(analysis, *itertools.compress(texts, is_analysis)),
        _hash_sources(closure.sources - analysis, *texts),
    )
