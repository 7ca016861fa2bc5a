CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, region TEXT NOT NULL);

INSERT INTO customers VALUES
    (1, 'Harbour Bakery', 'North'),
    (2, 'Mill Lane Garage', 'North'),
    (3, 'Café Soleil', 'South'),
    (4, 'Orchard School', 'South'),
    (5, 'Quarry Books', 'West'),
    (6, 'Tide & Anchor', 'West');
