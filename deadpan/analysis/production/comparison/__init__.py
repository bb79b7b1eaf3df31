"""How performances of one piece differ: the methods of Vaquero (2019), chapter 2."""
