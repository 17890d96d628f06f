"""Code that eager runs give plain numbers, or that reads them, made to build a graph instead."""
