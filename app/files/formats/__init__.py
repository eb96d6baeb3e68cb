"""One module for each way of laying a log out. Each yields text in Recall's columns."""
