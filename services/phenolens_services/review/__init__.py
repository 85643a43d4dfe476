"""The review page: a front door for looking at results and correcting them."""
