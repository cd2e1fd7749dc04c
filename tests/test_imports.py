from graphlib import TopologicalSorter

import pytest

grimp = pytest.importorskip("grimp", reason="it comes with the lint extra")
FRONT_DOOR = "saddlekit"  # it names what users import, and loads each on first use


def test_no_modules_import_each_other_in_a_circle_even_for_types():
    graph = grimp.build_graph("saddlekit", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules - {FRONT_DOOR}}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("saddlekit.results.sweep") < order.index("saddlekit.model")
