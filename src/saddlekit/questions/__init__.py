"""One module for each question to a model: it joins `symbolic` and `numeric`, and makes a result."""
