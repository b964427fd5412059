"""What a dataset holds, told to people: the summary, the HTML report and the dataset card."""
