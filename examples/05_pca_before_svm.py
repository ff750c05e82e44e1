"""PCA as a step before a classifier, and why it must be fitted on the training rows only."""

import matplotlib.pyplot as plt
from common import COLOURS, scatter
from sklearn.datasets import load_breast_cancer
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import moim

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.1, random_state=10)

with_pca = make_pipeline(StandardScaler(), moim.PCA(n_components=2), SVC(gamma=0.5, C=0.8)).fit(X_train, y_train)
without = make_pipeline(StandardScaler(), SVC(gamma=0.5, C=0.8)).fit(X_train, y_train)
default_gamma = make_pipeline(StandardScaler(), SVC(C=0.8)).fit(X_train, y_train)

# The trap: a second scaler and a second PCA, fitted on the test rows. Their axes are not the ones the SVM learnt on.
scaled_apart = StandardScaler().fit_transform(X_test)
predictions = {
    "with PCA": with_pca.predict(X_test),
    "without PCA": without.predict(X_test),
    "without PCA, default gamma": default_gamma.predict(X_test),
    "trap, with PCA": with_pca[-1].predict(moim.PCA(n_components=2).fit_transform(scaled_apart)),
    "trap, without PCA": without[-1].predict(scaled_apart),
}
right = {name: int((predicted == y_test).sum()) for name, predicted in predictions.items()}
for name, count in right.items():
    print(f"{name}: {count} of {len(y_test)}")

figure, axes = plt.subplots(figsize=(5.4, 3.8))
plane = with_pca[:-1].transform(X_train)
DecisionBoundaryDisplay.from_estimator(
    with_pca[-1], plane, plot_method="contour", levels=[0], colors="black", linewidths=1, ax=axes
)
scatter(axes, plane, y_train, "The SVM's boundary on two principal axes", size=12)
axes.legend([plt.Line2D([], [], c=c, marker="o", ls="") for c in COLOURS[:2]], ["malignant", "benign"], frameon=False)
figure.savefig("05_pca_before_svm.png")
