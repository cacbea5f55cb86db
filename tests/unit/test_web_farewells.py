from ringcrawl.node.web.monitor import final_status
from ringcrawl.protocol.messages import Farewell, NodeStatus, Status


def farewell(name, **fetched):
    nodes = [NodeStatus(each, each, "up", 0.5, count, 0, 0, 0, 0.0, 0, 0) for each, count in fetched.items()]
    status = Status({"FETCHED": sum(fetched.values())}, nodes, True, False, False, [], None)
    return Farewell(name, {"FETCHED": fetched[name]}, status)


def test_a_stopped_rings_figures_are_each_nodes_own():
    told = {"a": farewell("a", a=120, b=100)}
    assert final_status(told).counts == {"FETCHED": 220}
    final = final_status(told | {"b": farewell("b", a=110, b=113)})
    assert final.counts == {"FETCHED": 233}
    assert [node.fetched for node in final.nodes] == [120, 113]
