"""The tuned constants that decide TOC's clusters and states, each with its reason.

They were chosen on the design sets of benchmarks/toc_accuracy.py and on simulated groups. The
published method's are options of `TOC`, and those of confidence are fitted in toc/confidence.py.
Limits of precision, memory and time stand where they are used.
"""

# Landmarks. Without either share, a set of which an eighth is sampled lost 0.02 to 0.04 named F1.
LANDMARKS_PER_CENTER = 100  # of the coarse k-means that stratifies the sample and the search
SMALL_STRATUM_SHARE = 0.4  # the landmarks that a small stratum is due, against an average one
WORST_FIT_SHARE = 0.02  # of the landmarks, for the cells that lie farthest from any centre
LANDMARKS_PER_LABEL = 50  # so that a rare name has a shape
LANDMARKS_PER_CLUSTER = 10  # at least, however many clusters are asked for

# The graph
FEWEST_NEIGHBORHOODS = 8  # in a tiny set a neighbourhood shrinks, or it would span clusters
LOCAL_OUTLIER_RATIO = 3  # of k-distances: past it, a clump of debris would take a cluster
DENOISING_STEPS = 4  # 2 or 8 were no better
DENOISING_RATE = 0.7  # three whole steps lost 0.01 to 0.02 named F1

# Outliers
THRESHOLD_QUANTILE = 0.985  # keeps ESCAPE under 2% of new cells from known populations
THRESHOLD_LIMITS = (1.75, 5)  # in medians, so that clean data has few outliers and dirty data many
LEAST_MEDIAN = 0.25  # about half of what is usual, for data on a lattice
SHARED_RESIDUAL = 3  # usual residuals added to a region's: with none, unseen NK cells pass as known

# Micro-clusters
LANDMARKS_PER_MICRO_CLUSTER = 20  # about a neighbourhood
MICRO_CLUSTERS = (60, 300)  # the fewest and the most: 600 gained little for four times the merging
MICRO_CLUSTERS_PER_CLUSTER = 3  # at least, so that merging has a choice

# The merge cost, whose formula is in docs/toc.md
VALLEY_WEIGHT = 4  # worth 0.01 in ARI, F1 and named F1; anything from 3 to 5 does as well
ISOLATION_POWER = 1.5  # with 1, rare populations merge early, and F1 at K lost 0.015
BORDER_CELLS = 12  # a border shorter than this many cells' edges is too noisy to count in full
GAP_EDGES = 10  # groups with fewer edges hardly touch: without it, nested rings merge
WEIGHT_POWER = 1 / 3  # debris is sampled densely, and would pass for a large population

# Borders. On scRNA-seq, no redrawing or no shapes of their own lost 0.02 in ARI.
BORDER_ROUNDS = 2  # 5 gained nothing more
OWN_SHAPE = 0.5  # how much of a large cluster's covariance is its own, the rest being pooled
SHRINKAGE = 0.1  # of the pooled covariance toward a sphere, or a silent marker leaves no inverse

# Spreading a few labels
EDGES_TO_A_LABEL = 1000  # tie a labelled landmark's micro-cluster to its label
GRAPH_WEIGHT = 10  # of the random walk against the discriminants: worth up to 0.01 in accuracy
SURE_LOG_ODDS = 5  # the lead over every other label that keeps a landmark from moving

# Lineages
VALLEY = 0.57  # the relative density below which a split counts as true; chance seldom goes lower
LEAST_PENALTY = 0.01  # of the cells: the least that a false split costs, however small it is
LEAST_CROSSING = 0.4  # of one cell's edges: groups that share fewer are apart, whatever their shape
MOST_CROSSING = 0.3  # of the smaller group's edges: past this, a dip is an artefact of the cut
FEWEST_LEVELS = 4  # a marker with fewer values may well code for groups, and keeps its ties
LEAST_JITTER = 0.1  # of a typical squared distance: less is not worth a new neighbour search

# "auto"
CLEAR_LEAP = 150  # in merge cost. Clear simulated groups had 300 or more, and real cells under 80
NEXT_SPLITS = 5  # whose median cost it is measured against, as a single one is noisy
TOUCHING = 0.06  # of the smaller group's edges; Gaussians 5 SD apart share up to 0.04
FEWEST_TOUCHING = 2  # a single continuum among separate groups is no sign of more
FINE_CLUSTERS = 40  # as is usual in over-clustering
SMALL_SHARE = 0.025  # of the cells. Larger parts with no valley cost ARI, and seldom are gates
