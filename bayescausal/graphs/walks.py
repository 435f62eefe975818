"""Walks over plain adjacency mappings. Unlike networkx, these need no import and no graph object."""

from collections import deque
from collections.abc import Callable, Iterable


def reachable[T](starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    """The starts and everything that can be reached from them."""
    seen = set(starts)
    stack = list(seen)
    while stack:
        for node in neighbours(stack.pop()):
            if node not in seen:
                seen.add(node)
                stack.append(node)
    return seen


def shortest_path[T](start: T, is_goal: Callable[[T], bool], neighbours: Callable[[T], Iterable[T]]) -> list[T] | None:
    """A shortest path of at least one step to a goal; a cycle if the goal is the start."""
    previous: dict[T, T] = {start: start}
    queue = deque([start])
    while queue:
        node = queue.popleft()
        for following in neighbours(node):
            if is_goal(following):
                path = [following, node]
                while path[-1] != start:
                    path.append(previous[path[-1]])
                return path[::-1]
            if following not in previous:
                previous[following] = node
                queue.append(following)
    return None
