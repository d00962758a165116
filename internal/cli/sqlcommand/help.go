package sqlcommand

// Help is shown above the flags.
func (flags) Help() string {
	return `Run a query over files and databases.

Example:

	gamelan sql --table orders=orders.csv 'select status, count(*) from orders group by 1'
	gamelan sql --db shop=sqlite:shop.db --format csv 'select * from shop.orders limit 10'`
}
