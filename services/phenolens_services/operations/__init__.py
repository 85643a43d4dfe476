"""Each operation once: typed options in, typed result out."""
