from sklearn.linear_model import LogisticRegression


def sklearn_logistic(penalty, **options):
    """scikit-learn 1.10 takes alpha, and earlier releases its inverse, C."""
    if "alpha" in LogisticRegression().get_params():
        return LogisticRegression(alpha=penalty, **options)
    return LogisticRegression(C=1 / penalty, **options)
