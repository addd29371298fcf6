"""The gap statistic: how much tighter clusters are than they would be in data with none."""

from clustertrust.metrics.gap.statistic import SundarTibshiraniGapStatistic

__all__ = ["SundarTibshiraniGapStatistic"]
