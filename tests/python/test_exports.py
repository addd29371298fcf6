import ast
from pathlib import Path

import pytest

import clustertrust as ct


def test_type_checkers_and_the_running_program_see_the_same_names():
    module = ast.parse(Path(ct.__file__).read_text())
    (typed,) = (node for node in module.body if isinstance(node, ast.If))
    names = {}
    exec(ast.unparse(typed.body), {}, names)
    assert names == {name: getattr(ct, name) for name in dir(ct) if name != "__version__"}


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'fit'"):
        ct.fit  # noqa: B018
