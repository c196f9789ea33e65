"""Use every compiled kernel once, which fills numba's cache, and print the seconds it took."""

import time

import stabbook as sb

X, y = sb.datasets.Twonorm().sample(60, random_state=0)
start = time.perf_counter()
for tree in (sb.GreedyTreeClassifier(), sb.StableTreeClassifier()):
    for learner in (tree, sb.BaggedClassifier(tree, n_estimators=3)):
        sb.influence(learner, X, y, X_eval=X, y_eval=y)
    sb.average_sensitivity(tree, X, y)
    sb.update_tree(tree.fit(X, y), X, y)
sb.influence(sb.BaggedClassifier(n_estimators=3, voting="soft"), X, y, X_eval=X)
sb.OptimalTreeClassifier().fit(X[:, :3], y).predict(X[:, :3].round(1).astype("float32"))
print(time.perf_counter() - start)
