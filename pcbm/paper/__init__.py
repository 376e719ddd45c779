"""The paper's scenarios, study and reproduction."""
