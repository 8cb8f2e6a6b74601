# shapely/shapely issue 745: unary_union of the same two shapes
from shapely.geometry import LineString, Polygon
from shapely.ops import unary_union

square = Polygon([(0, 0), (0, 1), (1, 1), (1, 0)])
diagonal = LineString([(0, 0), (1, 1)])
for _ in range(1000000):
    joined = unary_union((square, diagonal))
