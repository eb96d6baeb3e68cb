"""Every policy against every student model: the robust evaluation matrix of Doroudi et al."""
