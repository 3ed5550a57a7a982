"""Downloads every public data file, and prints the folder to name in PARAGUARD_DATA."""

from paraguard.data.public import fetch, registry

if __name__ == "__main__":
    for name in registry():
        path = fetch(name)
    print(path.parents[name.count("/")])
