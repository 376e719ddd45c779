"""The paper's study of editing by people."""
