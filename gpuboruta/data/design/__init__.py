"""Makes rows independent of each other, so that every forest and method may shuffle them.

Copies of a row are reduced to one. Groups, time and covariates are taken out of the target by linear filters,
which leave what no other row and no covariate predicts of it. The error rate rests on that alone; the columns go
through the same filters so that they keep their power. Everything here runs on the host.
"""
