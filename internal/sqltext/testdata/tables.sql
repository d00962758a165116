create table emp (id integer, name text, dept integer, pay numeric(8,2), hired date, boss integer);
insert into emp values
  (1, 'Ada', 10, 5200.50, '2019-03-31', null), (2, 'bo', 10, 3100.00, '2020-02-29', 1),
  (3, 'Cy', 20, 3100.00, '2021-12-31', 1), (4, 'Di_', 20, null, '2022-01-01', 3),
  (5, null, null, 900.25, null, 3), (6, 'Éa%', 40, 7000.00, '2018-07-04', 2), (7, '', 10, 0.07, '2024-01-31', 2);

create table dept (dept bigint, title char(8), budget double precision);
insert into dept values (10, 'sales', 1.5), (20, 'ops', -2.25), (30, 'legal', null), (null, null, 0);

create table kinds (
  k integer, b boolean, i2 smallint, i4 integer, i8 bigint, f4 real, f8 double precision, n numeric(10,3), free numeric,
  t text, c char(5), y bytea, d date, ts timestamp, tz timestamptz, iv interval
);
insert into kinds values
  (1, true, 2, 7, 9000000000, 0.1, 2.5, 12.345, 1.50, 'ab ', 'ab', '\x0102', '2024-02-29', '2024-02-29 13:14:15.678', '2023-12-31 20:00Z', '1 year 2 months 3 days 04:05:06'),
  (2, false, -3, -7, -1, -1.5, -0.5, -0.500, 100, 'a%b_c\', 'ABCDE', '', '1999-12-31', '1999-12-31 00:00', '2024-06-01 00:00Z', '-90 minutes'),
  (3, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null);

create table nothing (x integer, y text);
