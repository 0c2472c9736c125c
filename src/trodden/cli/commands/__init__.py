"""One module for each command or small family of them. They import the library inside the command."""
